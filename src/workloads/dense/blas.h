/// BLAS on row-major views.
///
/// A *library* (`HostBlas`, `CudaBlas`) forwards column-major calls one to one. A row-major matrix
/// is its own transpose in column-major order, and the functions here apply that once for both.
#pragma once

#include <cstdint>

#include "outcore/kernel.h"

namespace outcore::dense {

/// The values are BLAS's letters.
enum class Op : char { none = 'N', adjoint = 'C', transpose = 'T' };
enum class Side : char { left = 'L', right = 'R' };
enum class Triangle : char { lower = 'L', upper = 'U' };
enum class Diagonal : char { general = 'N', unit = 'U' };

template <class T>
using In = View<const std::type_identity_t<T>>;

/// A column-major operand. Tiles are small enough for BLAS's 32-bit integers.
template <class T>
struct Columns {
  T* data;
  int leading;
};

constexpr int narrow(Index value) { return static_cast<int>(value); }

template <class T>
Columns<T> transposed(View<T> view) {
  return {view.data, narrow(view.stride)};
}

/// c = alpha·op_a(a)·op_b(b) + beta·c
template <class Library, class T>
void gemm(const Library& library, double alpha, Op op_a, In<T> a, Op op_b, In<T> b, double beta,
          View<T> c) {
  const Index inner = op_a == Op::none ? a.cols : a.rows;
  if (c.rows == 0 || c.cols == 0 || inner == 0) return;
  library.gemm(op_b, op_a, narrow(c.cols), narrow(c.rows), narrow(inner), alpha, transposed(b),
               transposed(a), beta, transposed(c));
}

/// c -= op_a(a)·b
template <class Library, class T>
void subtract_product(const Library& library, Op op_a, In<T> a, In<T> b, View<T> c) {
  gemm(library, -1, op_a, a, Op::none, b, 1, c);
}

/// b = op(a)⁻¹·b on the left, or b·op(a)⁻¹ on the right.
///
/// Halving leaves most of the work to gemm, which libraries run much faster than trsm.
template <class Library, class T>
void trsm(const Library& library, Side side, Triangle triangle, Op op, Diagonal diagonal, In<T> a,
          View<T> b) {
  const bool left = side == Side::left;
  const bool lower = triangle == Triangle::lower;
  if (a.rows <= Library::trsm_leaf || (left ? b.cols : b.rows) < Library::trsm_leaf) {
    library.trsm(left ? Side::right : Side::left, lower ? Triangle::upper : Triangle::lower, op,
                 diagonal, narrow(b.cols), narrow(b.rows), transposed(a), transposed(b));
    return;
  }
  const Index half = a.rows / 2 / 16 * 16;
  const Index rest = a.rows - half;
  In<T> a_first = a.part(0, 0, half, half);
  In<T> a_second = a.part(half, half, rest, rest);
  View<T> first = left ? b.row_range(0, half) : b.part(0, 0, b.rows, half);
  View<T> second = left ? b.row_range(half, rest) : b.part(0, half, b.rows, rest);
  if ((lower == (op == Op::none)) != left) {
    std::swap(a_first, a_second);
    std::swap(first, second);
  }
  const In<T> coupling = lower ? a.part(half, 0, rest, half) : a.part(0, half, half, rest);
  trsm(library, side, triangle, op, diagonal, a_first, first);
  if (left) {
    subtract_product(library, op, coupling, first, second);
  } else {
    gemm(library, -1, Op::none, first, op, coupling, 1, second);
  }
  trsm(library, side, triangle, op, diagonal, a_second, second);
}

}  // namespace outcore::dense
