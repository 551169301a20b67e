#pragma once

#include <functional>
#include <initializer_list>

#include "workloads/sparse/krylov/program.h"
#include "workloads/sparse/matrix/multiply.h"

namespace outcore::sparse {

/// Vectors are known by number, so that the methods are written once for all element types.
enum class VectorId : std::uint16_t { none = UINT16_MAX };

/// A step of a `Program`, on whole vectors.
struct Operation {
  VectorId target;
  VectorId source;
  VectorId weight = VectorId::none;
  ScalarId factor = one;
  ScalarId keep = zero;
  bool is_sum = false;
  bool is_square = false;
};

/// target = factor · source + keep · target
constexpr Operation assign(VectorId target, ScalarId factor, VectorId source, ScalarId keep = zero,
                           VectorId weight = VectorId::none) {
  return {target, source, weight, factor, keep};
}
/// target += factor · source
constexpr Operation add(VectorId target, ScalarId factor, VectorId source) {
  return assign(target, factor, source, one);
}
constexpr Operation dot(VectorId left, VectorId right, VectorId weight = VectorId::none) {
  return {left, right, weight, one, zero, true};
}
/// The sum of |weight · source|².
constexpr Operation weighted_squares(VectorId source, VectorId weight) {
  return {source, source, weight, one, zero, true, true};
}

using Complex = std::complex<double>;
/// Scalars are complex for every element type; real vectors use the real parts.
using Scalars = std::span<Complex>;

/// The vectors and scalars of an iterative method, and the tasks that work on them.
class Space {
 public:
  /// The most sums that `reduce` takes in one task.
  static constexpr std::size_t fan_in = 64;

  virtual ~Space() = default;

  /// A new one, of zeros. `x`, the solution, exists from the start.
  virtual VectorId vector() = 0;
  static constexpr VectorId x{0};
  /// Frees all vectors from `first` on.
  virtual void drop(VectorId first) = 0;

  /// One task. Its sums wait for `reduce`, among those of `group`.
  virtual void combine(Graph& graph, Index strip, std::span<const Operation> operations,
                       std::size_t group) = 0;
  virtual void multiply(Graph& graph, Index strip, VectorId from, VectorId to) = 0;
  /// With the incomplete factors.
  virtual void substitute(Graph& graph, Index strip, VectorId from, VectorId to) = 0;

  void combine(Graph& graph, Index strip, std::initializer_list<Operation> operations) {
    combine(graph, strip, std::span(operations), 0);
  }
  /// Calls `before(strip)`, which sets that strip of `from`, as late as the product allows, and
  /// `after(strip)` as early. So they find their tiles in the cache, and overlap with the disk.
  void sweep(Graph& graph, VectorId from, VectorId to, const std::function<void(Index)>& before,
             const std::function<void(Index)>& after);
  void for_each_strip(const std::function<void(Index)>& visit) const;

  /// Adds up a group's sums in a fixed tree, and gives them to `use`, which may change the scalars.
  void reduce(Graph& graph, std::function<void(std::span<const Complex>, Scalars)> use,
              std::size_t group = 0);
  /// A task that changes the scalars.
  void compute(Graph& graph, std::function<void(Scalars)> change) const;
  /// Makes `seen` what the scalars are at this point of the graph.
  void fetch(Graph& graph);
  /// Starts a graph of this method.
  void prepare(Graph& graph) const;

  std::vector<Complex> seen;

 protected:
  Space(Runtime& runtime, const SparseMatrix& matrix, std::size_t scalars);

  Block<Complex> sums_of(Index strip, std::size_t group);

  Runtime& runtime_;
  const SparseMatrix& matrix_;
  Matrix<Complex> scalars_;

 private:
  std::vector<Matrix<Complex>> sums_;  ///< For each group, a block for each strip.
};

}  // namespace outcore::sparse
