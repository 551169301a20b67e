#pragma once

#include <functional>
#include <initializer_list>
#include <variant>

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
/// Those of one column of the panel. They are complex for every element type; real vectors use the
/// real parts.
using Scalars = std::span<Complex>;

/// The blocks of a vector: one tile column of a matrix.
struct Vector {
  std::variant<Matrix<float>, Matrix<double>, Matrix<std::complex<float>>,
               Matrix<std::complex<double>>>
      matrix;
  Index tile_column = 0;

  template <class T>
  const Matrix<T>& as() const {
    return std::get<Matrix<T>>(matrix);
  }
  template <class T>
  Block<T> tile(Index strip) const {
    return as<T>()(strip, tile_column);
  }
};

/// What all the vectors of a solve have in common.
struct VectorKind {
  Scalar scalar;
  Needs needs;
  const Panel* panel;
};

/// The vectors and scalars that go with one matrix, and the tasks that work on them.
class Space {
 public:
  /// The most sums that `reduce` takes in one task.
  static constexpr std::size_t fan_in = 64;

  /// The matrix and the panel must outlive it.
  Space(Runtime& runtime, const SparseMatrix& matrix, const VectorKind& kind, std::size_t scalars);
  virtual ~Space() = default;
  Space(const Space&) = delete;
  Space& operator=(const Space&) = delete;

  /// A new one, of zeros.
  VectorId vector() { return adopt(declare(kind_.panel->width)); }
  /// Zeros that have no number yet, for that many columns.
  Vector declare(Index columns) const;
  /// Gives a number to blocks that are cut as this space's are.
  VectorId adopt(Vector vector);
  /// Frees all vectors from `first` on.
  void drop(VectorId first);
  Vector& operator[](VectorId id) { return vectors_[static_cast<std::size_t>(id)]; }

  /// One task. Its sums wait for `reduce`, among those of `group`.
  void combine(Graph& graph, Index strip, std::span<const Operation> operations, std::size_t group);
  void combine(Graph& graph, Index strip, std::initializer_list<Operation> operations) {
    combine(graph, strip, std::span(operations), 0);
  }
  /// That strip of `to` = a matrix · `from`. The matrix has the rows of this space's.
  void multiply(Graph& graph, Index strip, const Multiplier& by, const Vector& from, VectorId to);
  /// Multiplies by this space's matrix. It calls `before(strip)`, which sets that strip of `from`,
  /// as late as the product allows, and `after(strip)` as early. So they find their tiles in the
  /// cache, and overlap with the disk.
  void sweep(Graph& graph, VectorId from, VectorId to, const std::function<void(Index)>& before,
             const std::function<void(Index)>& after);
  void for_each_strip(const std::function<void(Index)>& visit) const;

  /// Adds up a group's sums in a fixed tree, and gives those of each active column to `use`, which
  /// may change its scalars.
  void reduce(Graph& graph, std::function<void(std::span<const Complex>, Scalars)> use,
              std::size_t group = 0);
  /// A task that calls `change(column, its scalars)` for each active column.
  void compute(Graph& graph, std::function<void(Index, Scalars)> change) const;
  /// Makes `seen` give what the scalars are at this point of the graph.
  void fetch(Graph& graph);
  std::span<const Complex> seen(Index column) const;
  /// Starts a graph that works in this space.
  virtual void prepare(Graph& graph) const;

 protected:
  Runtime& runtime_;
  const SparseMatrix& matrix_;
  VectorKind kind_;
  Multiplier multiplier_;

 private:
  Block<Complex> sums_of(Index strip, std::size_t group);
  template <class T>
  void combine_as(Graph& graph, Index strip, std::span<const Operation> operations,
                  std::size_t group);

  Matrix<Complex> scalars_;  ///< One block, with a row for each column of the panel.
  std::vector<Complex> seen_;
  std::vector<Vector> vectors_;
  std::vector<Matrix<Complex>> sums_;  ///< For each group, a block for each strip.
};

}  // namespace outcore::sparse
