#include "workloads/multifrontal/numeric/front_kernels.h"

#include "workloads/dense/kernels.h"
#include "workloads/dense/scalars.h"

namespace outcore::multifrontal {
namespace {

using dense::Diagonal;
using dense::magnitude;
using dense::narrow;
using dense::Op;
using dense::Side;
using dense::Triangle;

/// Returns whether it was replaced.
template <class T>
bool perturb_if_tiny(T& pivot) {
  if (magnitude(pivot) >= least_pivot) return false;
  pivot = std::real(pivot) > 0 ? perturbed_pivot : -perturbed_pivot;
  return true;
}

template <class T>
void transpose_in_place(View<T> block) {
  for (Index i = 0; i < block.rows; ++i) {
    for (Index j = 0; j < i; ++j) std::swap(block(i, j), block(j, i));
  }
}

template <class T>
void swap_columns(std::span<const Pivot<T>> pivots, View<T> rows) {
  for (Index j = 0; j < rows.cols; ++j) {
    if (pivots[j].swap == 0) continue;
    for (Index i = 0; i < rows.rows; ++i) std::swap(rows(i, j), rows(i, j + pivots[j].swap));
  }
}

template <class T>
void swap_rows(View<T> x, Index row, Index distance) {
  if (distance != 0) std::swap_ranges(&x(row, 0), &x(row, x.cols), &x(row + distance, 0));
}

template <class T>
void conjugate_all(View<T> x) {
  for (Index i = 0; i < x.rows; ++i) {
    for (Index j = 0; j < x.cols; ++j) x(i, j) = conjugate(x(i, j));
  }
}

}  // namespace

template <class T>
T FrontKernels<T>::mirrored(T value) const {
  return form_ == Form::symmetric ? value : conjugate(value);
}

template <class T>
void FrontKernels<T>::factor(View<T> block, std::span<Pivot<T>> pivots, std::span<T> work) const {
  if (form_ == Form::lu) return factor_lu(block, pivots, reinterpret_cast<int*>(work.data()));
  if (has_weights()) return factor_indefinite(block, pivots, work);
  dense::Potrf{0}.run<T>(blas_, block, work);
  for (Row k = 0; k < block.rows; ++k) pivots[k] = {1 / std::norm(block(k, k)), 0, 0, 0};
}

/// LAPACK sees the transpose, so it interchanges columns, and U gets the unit diagonal. No element
/// of U exceeds one, so replacing a pivot afterwards changes the matrix as little.
template <class T>
void FrontKernels<T>::factor_lu(View<T> block, std::span<Pivot<T>> pivots, int* swaps) const {
  blas_.getrf(narrow(block.rows), narrow(block.rows), dense::transposed(block), swaps, {});
  for (Row k = 0; k < block.rows; ++k) {
    const bool is_perturbed = perturb_if_tiny(block(k, k));
    pivots[k] = {1.0 / block(k, k), 0, swaps[k] - 1 - k, is_perturbed};
  }
}

/// Rook pivoting bounds the elements of L, with the same effect.
template <class T>
void FrontKernels<T>::factor_indefinite(View<T> block, std::span<Pivot<T>> pivots,
                                        std::span<T> work) const {
  const Index width = block.rows;
  auto* swaps = reinterpret_cast<int*>(work.data());
  const T* couplings = &work[width];
  transpose_in_place(block);
  blas_.sytrf_lower(form_ == Form::hermitian ? Op::adjoint : Op::transpose, narrow(width),
                    dense::transposed(block), &work[width], swaps,
                    work.subspan(2 * width, 64 * width));
  transpose_in_place(block);
  for (Row k = 0; k < width; ++k) {
    const T coupling = couplings[k];
    if (swaps[k] > 0 || magnitude(coupling) < least_pivot) {
      const auto single = [&](Row at) {
        const bool is_perturbed = perturb_if_tiny(block(at, at));
        pivots[at] = {1.0 / block(at, at), 0, std::abs(swaps[at]) - 1 - at, is_perturbed};
      };
      single(k);
      if (swaps[k] < 0) single(++k);
      continue;
    }
    const T scale = 1.0 / (block(k, k) * block(k + 1, k + 1) - coupling * mirrored(coupling));
    pivots[k] = {block(k + 1, k + 1) * scale, -coupling * scale, -swaps[k] - 1 - k, 0};
    pivots[k + 1] = {block(k, k) * scale, 0, -swaps[k + 1] - 2 - k, 0};
    ++k;
  }
}

template <class T>
void FrontKernels<T>::eliminate_below(In block, Pivots pivots, View<T> below,
                                      View<T> weighted) const {
  if (form_ == Form::cholesky) return dense::Trsm{}.run<T>(blas_, block, below);
  swap_columns(pivots, below);
  if (form_ == Form::lu)
    return dense::trsm(blas_, Side::right, Triangle::upper, Op::none, Diagonal::unit, block, below);
  const bool conjugates = form_ == Form::symmetric;
  const auto as_stored = [conjugates](T value) { return conjugates ? conjugate(value) : value; };
  std::transform(below.data, &below(below.rows, 0), weighted.data, as_stored);
  dense::trsm(blas_, Side::right, Triangle::lower, Op::adjoint, Diagonal::unit, block, weighted);
  for (Index i = 0; i < below.rows; ++i) {
    for (Index j = 0; j < below.cols; ++j)
      below(i, j) = times(as_stored(weighted(i, j)), pivots[j].inverse);
  }
  for (Index j = 0; j < below.cols; ++j) {
    const T coupling = pivots[j].coupling;
    if (coupling == T{}) continue;
    for (Index i = 0; i < below.rows; ++i) {
      below(i, j) += times(as_stored(weighted(i, j + 1)), coupling);
      below(i, j + 1) += times(as_stored(weighted(i, j)), mirrored(coupling));
    }
  }
}

template <class T>
void FrontKernels<T>::eliminate_beside(In block, View<T> beside) const {
  dense::trsm(blas_, Side::left, Triangle::lower, Op::none, Diagonal::general, block, beside);
}

template <class T>
void FrontKernels<T>::update(In rows, In other, View<T> target, bool is_diagonal) const {
  if (form_ == Form::lu) return dense::subtract_product(blas_, Op::none, rows, other, target);
  if (form_ == Form::cholesky && is_diagonal) return dense::Herk{}.run<T>(blas_, rows, target);
  constexpr Index least_half = 24;
  if (!is_diagonal || target.rows < 2 * least_half)
    return dense::gemm(blas_, -1, Op::none, rows, Op::adjoint, other, 1, target);
  const Index half = target.rows / 2 / 8 * 8;
  const Index rest = target.rows - half;
  update(rows.row_range(0, half), other.row_range(0, half), target.part(0, 0, half, half), true);
  update(rows.row_range(half, rest), other.row_range(0, half), target.part(half, 0, rest, half),
         false);
  update(rows.row_range(half, rest), other.row_range(half, rest),
         target.part(half, half, rest, rest), true);
}

template <class T>
void FrontKernels<T>::solve_lower(In block, Pivots pivots, View<T> x) const {
  for (Index k = 0; has_weights() && k < x.rows; ++k) swap_rows(x, k, pivots[k].swap);
  dense::trsm(blas_, Side::left, Triangle::lower, Op::none,
              has_weights() ? Diagonal::unit : Diagonal::general, block, x);
}

template <class T>
void FrontKernels<T>::multiply_below(In below, In x, View<T> product) const {
  dense::gemm(blas_, 1, Op::none, below, Op::none, x, 0, product);
}

template <class T>
void FrontKernels<T>::divide(Pivots pivots, View<T> x) const {
  for (Index k = 0; k < x.rows; ++k) {
    const Pivot<T>& pivot = pivots[k];
    if (pivot.coupling == T{}) {
      for (Index j = 0; j < x.cols; ++j) x(k, j) = times(x(k, j), pivot.inverse);
      continue;
    }
    for (Index j = 0; j < x.cols; ++j) {
      const T first = x(k, j);
      x(k, j) = times(first, pivot.inverse) + times(x(k + 1, j), mirrored(pivot.coupling));
      x(k + 1, j) = times(first, pivot.coupling) + times(x(k + 1, j), pivots[k + 1].inverse);
    }
    ++k;
  }
  if (form_ == Form::symmetric) conjugate_all(x);
}

template <class T>
void FrontKernels<T>::subtract_later(In coupling, In later, View<T> x) const {
  dense::subtract_product(blas_, form_ == Form::lu ? Op::none : Op::adjoint, coupling, later, x);
}

template <class T>
void FrontKernels<T>::solve_upper(In block, Pivots pivots, View<T> x) const {
  const bool is_lu = form_ == Form::lu;
  dense::trsm(blas_, Side::left, is_lu ? Triangle::upper : Triangle::lower,
              is_lu ? Op::none : Op::adjoint,
              form_ == Form::cholesky ? Diagonal::general : Diagonal::unit, block, x);
  for (Index k = x.rows; k-- > 0;) swap_rows(x, k, pivots[k].swap);
}

template <class T>
void FrontKernels<T>::tally(Pivots pivots, PivotTally& total) const {
  double log_abs = 0;
  T sign = 1;
  for (std::size_t k = 0; k < pivots.size(); ++k) {
    const Pivot<T>& pivot = pivots[k];
    T inverse = pivot.inverse;
    if (pivot.coupling != T{})
      inverse = inverse * pivots[++k].inverse - pivot.coupling * mirrored(pivot.coupling);
    if (form_ == Form::hermitian) inverse = std::real(inverse);
    if (form_ == Form::lu && pivot.swap != 0) sign = -sign;
    const double size = magnitude(inverse);
    log_abs -= std::log(size);
    sign = times(sign, conjugate(inverse) / size);
    total.perturbed += pivot.is_perturbed;
  }
  total.log_abs += log_abs;
  total.sign *= sign;
  total.sign /= std::abs(total.sign);
}

#define INSTANTIATE(T) template class FrontKernels<T>;
OUTCORE_FOR_EACH_WIDE_SCALAR(INSTANTIATE)
#undef INSTANTIATE

}  // namespace outcore::multifrontal
