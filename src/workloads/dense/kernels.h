/// The dense tasks. Each is a plain struct of arguments whose `run` works with either library, so
/// all the logic that a GPU runs is also run, and tested, on the CPU.
#pragma once

#include <algorithm>
#include <exception>
#include <span>

#include "support/launch.h"
#include "workloads/dense/blas.h"
#include "workloads/dense/interchanges.h"

namespace outcore::dense {

/// A pivot is zero or, in Cholesky, not positive.
struct Breakdown : std::exception {
  explicit Breakdown(Index at) : column(at) {}
  Index column;  ///< Counted from 1.
};

using workload::volume;

/// c = alpha·op_a(a)·op_b(b) + beta·c. Where b or c is a tile taller than the product needs, its
/// offset gives the first row that takes part.
struct Gemm {
  static constexpr const char* name = "gemm";
  static constexpr Arithmetic arithmetic = Arithmetic::product;
  Op op_a = Op::none;
  Op op_b = Op::none;
  std::int8_t alpha = -1;
  std::int8_t beta = 1;
  int b_offset = 0;
  int c_offset = 0;

  template <class T, class Library>
  void run(const Library& library, In<T> a, In<T> b, View<T> c) const {
    const bool plain = op_a == Op::none;
    if (op_b == Op::none) b = b.row_range(b_offset, plain ? a.cols : a.rows);
    gemm(library, alpha, op_a, a, op_b, b, beta, c.row_range(c_offset, plain ? a.rows : a.cols));
  }
  static double flops(Extent a, Extent /*b*/, Extent c) { return 2 * volume(a, c.cols); }
  /// Past a size that fills the caches, a product is done in pieces of that size.
  static double elements(Extent a, Extent b, Extent c) {
    const double pieces =
        std::max(1.0, static_cast<double>(std::min({a.rows, a.cols, c.cols})) / 1024);
    return pieces * (volume(a, 1) + volume(b, 1) + volume(c, 1));
  }
};

/// c = op_a(a)·op_b(b) + beta·c, for blocks whose views do not give their shapes.
struct SizedGemm {
  static constexpr const char* name = "sized_gemm";
  Op op_a;
  Op op_b;
  std::int8_t beta;
  int rows;
  int inner;
  int cols;

  template <class T, class Library>
  void run(const Library& library, In<T> a, In<T> b, View<T> c) const {
    const auto shaped = [](const T* data, Op op, Index height, Index width) {
      return op == Op::none ? In<T>{data, height, width, width}
                            : In<T>{data, width, height, height};
    };
    gemm(library, 1, op_a, shaped(a.data, op_a, rows, inner), op_b,
         shaped(b.data, op_b, inner, cols), beta, View<T>{c.data, rows, cols, cols});
  }
  double terms() const { return volume({rows, inner}, cols); }
};

/// The lower triangle of a becomes L, with L·Lᴴ = a.
struct Potrf {
  static constexpr const char* name = "potrf";
  static constexpr Arithmetic arithmetic = Arithmetic::triangular;
  Index first_column;

  template <class T, class Library>
  void run(const Library& library, View<T> a, std::span<T> workspace) const {
    const int info = library.potrf_upper(narrow(a.rows), transposed(a), workspace);
    if (info != 0) throw Breakdown(first_column + info);
  }
  static double flops(Extent a, Extent /*workspace*/) { return volume(a, a.cols) / 3; }
};

/// b = b·op(a)⁻¹ for a triangle a, and by default b·L⁻ᴴ.
struct Trsm {
  static constexpr const char* name = "trsm";
  static constexpr Arithmetic arithmetic = Arithmetic::triangular;
  Triangle triangle = Triangle::lower;
  Op op = Op::adjoint;
  Diagonal diagonal = Diagonal::general;

  template <class T, class Library>
  void run(const Library& library, In<T> a, View<T> b) const {
    trsm(library, Side::right, triangle, op, diagonal, a, b);
  }
  static double flops(Extent l, Extent b) { return volume(l, b.rows); }
};

/// The lower triangle of c -= a·aᴴ.
struct Herk {
  static constexpr const char* name = "herk";
  static constexpr Arithmetic arithmetic = Arithmetic::product;

  template <class T, class Library>
  void run(const Library& library, In<T> a, View<T> c) const {
    library.subtract_gram_upper(narrow(c.rows), narrow(a.cols), transposed(a), transposed(c));
  }
  static double flops(Extent a, Extent c) { return volume(c, a.cols); }
};

/// The lower triangle of c -= a·op_b(b). Some elements above it change too.
struct LowerGemm {
  static constexpr const char* name = "lower_gemm";
  static constexpr Arithmetic arithmetic = Arithmetic::product;
  static constexpr Index bands = 4;
  Op op_b;

  template <class T, class Library>
  void run(const Library& library, In<T> a, In<T> b, View<T> c) const {
    for (Index band = 0; band < bands; ++band) {
      const Index first = c.rows * band / bands;
      const Index end = c.rows * (band + 1) / bands;
      gemm(library, -1, Op::none, a.row_range(first, end - first), op_b, b.row_range(0, end), 1,
           c.part(first, 0, end - first, end));
    }
  }
  static double flops(Extent a, Extent /*b*/, Extent c) {
    return volume(c, a.cols) * (bands + 1) / bands;
  }
};

/// One step of a triangular solve, inside the tile that has a diagonal block at row `offset`. A
/// tile that is taller than it is wide also holds rows of the triangle beyond that block.
struct Substitute {
  static constexpr const char* name = "substitute";
  static constexpr Arithmetic arithmetic = Arithmetic::triangular;
  Triangle triangle;
  Op op = Op::none;
  Diagonal diagonal = Diagonal::general;
  int offset = 0;

  template <class T, class Library>
  void run(const Library& library, In<T> a, View<T> x) const {
    const Index first = triangle == Triangle::lower ? offset + a.cols : 0;
    const Index count = triangle == Triangle::lower ? a.rows - first : offset;
    const In<T> beyond = a.row_range(first, count);
    const View<T> unknowns = x.row_range(offset, a.cols);
    const View<T> others = x.row_range(first, count);
    if (op != Op::none) subtract_product(library, op, beyond, others, unknowns);
    trsm(library, Side::left, triangle, op, diagonal, a.row_range(offset, a.cols), unknowns);
    if (op == Op::none) subtract_product(library, op, beyond, unknowns, others);
  }
  static double flops(Extent a, Extent x) { return volume(a, x.cols); }
};

/// LU with partial pivoting of a whole tile column, from row `offset` of its first tile down.
///
/// It recurses on halves of the columns (Toledo, SIAM J. Matrix Anal. Appl. 18, 1997) down to
/// strips, which are gathered and given to getrf. So it picks the pivots that LAPACK would.
struct Panel {
  static constexpr const char* name = "panel";
  static constexpr Arithmetic arithmetic = Arithmetic::pivoting;
  Index first_column;
  int offset;
  int strip;
  bool allows_zero_pivots = false;

  /// `workspace` holds a strip, and then what the library needs.
  template <class T, class Library>
  void run(const Library& library, Views<T> tiles, View<int> pivots, std::span<T> workspace) const {
    factor(library, tiles, pivots.data, workspace, 0, tiles[0].cols);
  }
  static double flops(Extent column, Extent /*pivots*/, Extent /*workspace*/) {
    return volume(column, column.cols);
  }

 private:
  template <class T, class Library>
  void factor(const Library& library, Views<T> tiles, int* pivots, std::span<T> workspace,
              Index first, Index count) const {
    if (count <= strip) return factor_strip(library, tiles, pivots, workspace, first, count);
    const Index left = (count + strip - 1) / strip / 2 * strip;
    const Index right = count - left;
    factor(library, tiles, pivots, workspace, first, left);
    const View<T> u = tiles[0].part(offset + first, first + left, left, right);
    trsm(library, Side::left, Triangle::lower, Op::none, Diagonal::unit,
         tiles[0].part(offset + first, first, left, left), u);
    library.for_each(tiles.size(), [&](Index n) {
      const View<T> tile = rows_from(tiles, n, first + left);
      subtract_product(library, Op::none, tile.part(0, first, tile.rows, left), u,
                       tile.part(0, first + left, tile.rows, right));
    });
    factor(library, tiles, pivots, workspace, first + left, right);
  }

  template <class T, class Library>
  void factor_strip(const Library& library, Views<T> tiles, int* pivots, std::span<T> workspace,
                    Index first, Index count) const {
    const Index last = tiles.size() - 1;
    const Index height = last * tiles[0].rows + tiles[last].rows - offset - first;
    const auto copy = [&](bool gather) {
      library.for_each(tiles.size(), [&](Index n) {
        const View<T> tile = rows_from(tiles, n, first);
        const View<T> in_tile = tile.part(0, first, tile.rows, count);
        const Index above = n == 0 ? 0 : n * tiles[0].rows - offset - first;
        const View<T> in_strip{workspace.data() + above, count, tile.rows, height};
        library.transpose(gather ? in_tile : in_strip, gather ? in_strip : in_tile);
      });
    };
    copy(true);
    const int info =
        library.getrf(narrow(height), narrow(count), Columns<T>{workspace.data(), narrow(height)},
                      pivots + first, workspace.subspan(static_cast<std::size_t>(height * count)));
    if (info != 0 && !allows_zero_pivots) throw Breakdown(first_column + first + info);
    library.interchange(tiles, {offset, strip, first, count}, pivots);
    copy(false);
  }

  /// The rows of tile `n` from the diagonal element of the panel's `column` down.
  template <class T>
  View<T> rows_from(Views<T> tiles, Index n, Index column) const {
    const Index skipped = n == 0 ? offset + column : 0;
    return tiles[n].row_range(skipped, tiles[n].rows - skipped);
  }
};

/// Applies a panel's interchanges to a tile column, and eliminates with L inside the first tile.
/// With `Op::adjoint` it does the adjoint of that.
struct Eliminate {
  static constexpr const char* name = "eliminate";
  static constexpr Arithmetic arithmetic = Arithmetic::triangular;
  int offset;
  int strip;
  Op op = Op::none;

  template <class T, class Library>
  void run(const Library& library, In<T> l, In<int> pivots, Views<T> tiles) const {
    const Interchanges interchanges{offset, strip, 0, l.cols, op == Op::adjoint};
    if (op == Op::none) library.interchange(tiles, interchanges, pivots.data);
    Substitute{Triangle::lower, op, Diagonal::unit, offset}.run<T>(library, l, tiles[0]);
    if (op == Op::adjoint) library.interchange(tiles, interchanges, pivots.data);
  }
  static double flops(Extent l, Extent /*pivots*/, Extent column) { return volume(l, column.cols); }
  /// It swaps only as many rows as the panel is wide.
  static double elements(Extent l, Extent /*pivots*/, Extent column) {
    return volume(l, 1) + volume({l.cols, column.cols}, 3);
  }
};

/// A BLAS copies its operands as it packs them, so it passes over each element twice.
template <class Kernel, class... Extents>
double elements_touched(Extents... operands) {
  if constexpr (requires { Kernel::elements(operands...); }) {
    return 2 * Kernel::elements(operands...);
  } else {
    return 2 * (volume(operands, 1) + ...);
  }
}

}  // namespace outcore::dense
