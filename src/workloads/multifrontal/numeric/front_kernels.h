/// The dense operations on a front, or on its tiles.
///
/// Pivots are chosen only within a diagonal block, since a pivot that waited for the parent would
/// change the task graph. A pivot that is as good as zero is replaced, and refinement makes up for
/// that (Li and Demmel, SC 1998; Schenk and Gärtner, ETNA 23, 2006). With P for the interchanges,
/// a diagonal block is L·Lᴴ, P·L·D·Lᴴ·Pᵀ, P·L·D·Lᵀ·Pᵀ or L·U·Pᵀ.
#pragma once

#include "workloads/dense/host_blas.h"
#include "workloads/multifrontal/outline.h"

namespace outcore::multifrontal {

/// The matrix is scaled to entries of about one. A smaller pivot than the first is rounding, and
/// the second weighs the change of the matrix against the growth of its elements.
constexpr double least_pivot = 1e-12;
constexpr double perturbed_pivot = 1e-8;

template <class T>
struct Pivot {
  /// The diagonal element of D⁻¹. For Cholesky and LU it is the pivot's reciprocal.
  T inverse;
  T coupling;  ///< The element of D⁻¹ below that one. It is zero unless a 2 × 2 pivot starts here.
  Row swap;  ///< How much later in its block the one lay that it changed places with.
  Row is_perturbed;
};

/// The product of some pivots.
struct PivotTally {
  double log_abs = 0;
  std::complex<double> sign = 1;
  Index perturbed = 0;
};

template <class T>
class FrontKernels {
 public:
  using In = View<const T>;
  using Pivots = std::span<const Pivot<T>>;

  static constexpr Index workspace(Index width) { return 66 * width; }

  FrontKernels(Workers& workers, Form form) : blas_(workers), form_(form) {}

  bool has_weights() const { return form_ == Form::hermitian || form_ == Form::symmetric; }

  /// Throws `dense::Breakdown` if Cholesky meets a pivot that is not positive.
  void factor(View<T> block, std::span<Pivot<T>> pivots, std::span<T> work) const;
  /// Turns the rows below a factored block into those of L. If it `has_weights`, `weighted` gets
  /// the W for which the update is L·Wᴴ.
  void eliminate_below(In block, Pivots pivots, View<T> below, View<T> weighted) const;
  /// For LU: turns the columns beside it into those of U.
  void eliminate_beside(In block, View<T> beside) const;
  /// Takes from `target` the product of rows of L with rows of L or W, or with columns of U. Of a
  /// symmetric `is_diagonal` target only the lower triangle counts.
  void update(In rows, In other, View<T> target, bool is_diagonal) const;

  /// The steps of a substitution, in turn. Between `divide` and the end, the unknowns of a complex
  /// symmetric matrix are conjugated, so that its transposes become adjoints.
  void solve_lower(In block, Pivots pivots, View<T> x) const;
  void multiply_below(In below, In x, View<T> product) const;
  void divide(Pivots pivots, View<T> x) const;
  /// `coupling` is rows of L, or for LU columns of U.
  void subtract_later(In coupling, In later, View<T> x) const;
  void solve_upper(In block, Pivots pivots, View<T> x) const;

  /// Multiplies `total` by the determinants of the blocks that these are the pivots of.
  void tally(Pivots pivots, PivotTally& total) const;

 private:
  void factor_lu(View<T> block, std::span<Pivot<T>> pivots, int* swaps) const;
  void factor_indefinite(View<T> block, std::span<Pivot<T>> pivots, std::span<T> work) const;
  /// The mirror image of an element.
  T mirrored(T value) const;

  dense::HostBlas<T> blas_;
  Form form_;
};

}  // namespace outcore::multifrontal
