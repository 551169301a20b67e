/// The tasks on whole vectors, which are in A's own order and units. A block holds a few of them as
/// its columns.
#pragma once

#include "workloads/multifrontal/stored_matrix.h"

namespace outcore::multifrontal {

/// How well one column x solves A·x = b, with r = b − A·x.
struct Measure {
  /// The largest |r|ᵢ / (|A||x| + |b|)ᵢ.
  double componentwise = 0;
  /// The same, but a row in which all those terms are negligible is measured against the largest
  /// unknown (Arioli, Demmel and Duff, SIAM J. Matrix Anal. Appl. 10, 1989). Refinement can always
  /// make this one small.
  double relaxed = 0;
  /// Likewise, but what is negligible is judged in the caller's own units.
  double evident = 0;
  double largest_residual = 0;
  double largest_unknown = 0;
  double largest_side = 0;
  /// The 2-norms of r and x in the scaled system.
  double scaled_residual = 0;
  double scaled_solution = 0;
};

template <class T>
class VectorTasks {
 public:
  /// The first probes are random in the scaled system, and the last is all ones.
  static constexpr Index random_probes = 3;
  static constexpr Index probes = random_probes + 1;

  VectorTasks(Graph& graph, const Outline& outline, const StoredMatrix& a)
      : graph_(graph), outline_(outline), a_(a) {}

  void sum_rows(Block<T> b) const;
  void draw_probes(Block<T> b) const;
  /// These two go between a block and the columns of a `Substitution`'s vector from `first` on.
  void scatter(Block<T> from, const Matrix<T>& segments, Index first) const;
  void gather_and_add(const Matrix<T>& segments, Index first, bool conjugates, Block<T> to) const;
  /// Sets r, and a measure for each column. NaN in x makes that column's infinite.
  void measure(Block<T> b, Block<T> x, Block<T> r, Block<Measure> measures) const;

  /// The steps of the generalised conjugate residual method (Eisenstat, Elman and Schultz, SIAM J.
  /// Numer. Anal. 20, 1983), in the norm of the scaled rows. The first scales the direction, and
  /// sets its `image` under A.
  void find_image(Block<T> direction, Block<T> image) const;
  void orthogonalise(Block<T> direction, Block<T> image, Block<T> old_direction,
                     Block<T> old_image) const;
  void advance(Block<T> direction, Block<T> image, Block<T> r, Block<T> x) const;

 private:
  /// Adds a task whose kernel gets A's pattern, values and scales before its own operands.
  template <class Kernel, class... Accesses>
  void add_pass_over_matrix(const char* name, Index columns, const Kernel& kernel,
                            const Accesses&... accesses) const;

  Graph& graph_;
  const Outline& outline_;
  const StoredMatrix& a_;
};

/// No block has more columns.
constexpr Index widest_panel = 64;

}  // namespace outcore::multifrontal
