#include "workloads/dense/triangles.h"

#include "workloads/dense/rotation.h"
#include "workloads/dense/submit.h"

namespace outcore::dense {
namespace {

/// The blocks of `column` in the tile rows of `x`.
template <class U, class T>
std::vector<Block<U>> beside(const Matrix<U>& column, const Rhs<T>& x) {
  std::vector<Block<U>> blocks;
  for (const Block<T>& tile : x) blocks.push_back(column(tile.row, 0));
  return blocks;
}

template <class T>
void multiply_by_blocks(Op mirror, Views<const T> d, Views<T> x) {
  const Index cols = x[0].cols;
  for (Index n = 0, rows = height_of(x); n < rows; ++n) {
    const T own = row_in(d, n)[0];
    const T below = row_in(d, n)[1];
    T* first = row_in(x, n);
    if (below == T{} || n + 1 == rows) {
      for (Index j = 0; j < cols; ++j) first[j] = times(own, first[j]);
      continue;
    }
    const T next = row_in(d, ++n)[0];
    T* second = row_in(x, n);
    for (Index j = 0; j < cols; ++j) {
      const T upper = times(own, first[j]) + times(mirrored(below, mirror), second[j]);
      second[j] = times(below, first[j]) + times(next, second[j]);
      first[j] = upper;
    }
  }
}

}  // namespace

template <class T>
void swap_rows(Graph& graph, const Matrix<int>& swaps, const Rhs<T>& x, Index first, bool undo) {
  graph.task("swap rows", update(x), read(beside(swaps, x)))
      .cpu([top = x.front().row * swaps.tiling().tile.rows, first, undo](Views<T> tiles,
                                                                         Views<const int> with) {
        const Index begin = first - top;
        for (Index n = begin, end = height_of(tiles); n < end; ++n) {
          const Index row = undo ? begin + end - 1 - n : n;
          T* own = row_in(tiles, row);
          T* other = row_in(tiles, *row_in(with, row) - top);
          if (own != other) std::swap_ranges(own, own + tiles[0].cols, other);
        }
      });
}

/// LDLᵀ picks its pivots within its tiles. But factors that are loaded may have had other tiles, so
/// then each tile column is one part.
template <class T>
std::vector<Rhs<T>> Triangles<T>::coupled_parts(const std::vector<Rhs<T>>& sides) const {
  if (load) return sides;
  std::vector<Rhs<T>> parts;
  for (const Rhs<T>& x : sides) {
    for (const Block<T>& tile : x) parts.push_back({tile});
  }
  return parts;
}

template <class T>
void Triangles<T>::apply_swaps(Graph& graph, const std::vector<Rhs<T>>& sides, bool undo) const {
  for (const Rhs<T>& x : coupled_parts(sides))
    swap_rows(graph, *swaps, x, x.front().row * tiling.tile.rows, undo);
}

template <class T>
void Triangles<T>::divide_by_d(Graph& graph, const std::vector<Rhs<T>>& sides) const {
  for (const Rhs<T>& x : coupled_parts(sides)) {
    graph.task("divide", update(x), read(beside(*inverse_of_d, x)))
        .cpu([op = mirror](Views<T> tiles, Views<const T> d) { multiply_by_blocks(op, d, tiles); });
  }
}

template <class T>
void Triangles<T>::forward(Graph& graph, const std::vector<Rhs<T>>& sides) const {
  if (sides.empty() || tiling.size.rows == 0) return;
  for (const Rhs<T>& x : sides) {
    if (is_rotated) rotate_rows(graph, x, false);
  }
  if (swaps) apply_swaps(graph, sides, false);
  const Matrix<T> l = load ? load(graph, Triangle::lower) : *a;
  const Diagonal diagonal = method == Method::cholesky ? Diagonal::general : Diagonal::unit;
  for (Index i = 0; i < l.grid().rows; ++i) {
    for (Index k = 0; k < i; ++k) {
      for (const Rhs<T>& x : sides)
        submit<T>(graph, Gemm{}, read(l(i, k)), read(x[k]), update(x[i]));
    }
    for (const Rhs<T>& x : sides) {
      submit<T>(graph, Substitute{Triangle::lower, Op::none, diagonal}, read(l(i, i)),
                update(x[i]));
    }
  }
  if (inverse_of_d) divide_by_d(graph, sides);
}

template <class T>
void Triangles<T>::backward(Graph& graph, const std::vector<Rhs<T>>& sides) const {
  if (sides.empty() || tiling.size.rows == 0) return;
  const bool has_u = method == Method::lu;
  const Substitute step{has_u ? Triangle::upper : Triangle::lower, has_u ? Op::none : mirror,
                        method == Method::ldlt ? Diagonal::unit : Diagonal::general};
  const Matrix<T> u = load ? load(graph, step.triangle) : *a;
  for (Index k = u.grid().rows - 1; k >= 0; --k) {
    for (const Rhs<T>& x : sides) submit<T>(graph, step, read(u(k, k)), update(x[k]));
    for (Index i = k - 1; i >= 0; --i) {
      for (const Rhs<T>& x : sides) {
        submit<T>(graph, Gemm{.op_a = step.op}, read(has_u ? u(i, k) : u(k, i)), read(x[k]),
                  update(x[i]));
      }
    }
  }
  if (method == Method::ldlt) apply_swaps(graph, sides, true);
  for (const Rhs<T>& x : sides) {
    if (is_rotated) rotate_rows(graph, x, true);
  }
}

template <class T>
void Triangles<T>::solve_adjoint(Graph& graph, const Rhs<T>& x) const {
  // The adjoint of a symmetric matrix is its conjugate.
  const auto conjugate_x = [&] {
    if (mirror == Op::adjoint) return;
    for (const Block<T>& tile : x) {
      graph.task("conjugate", update(tile)).cpu([](View<T> of) {
        std::transform(of.data, of.data + of.rows * of.cols, of.data, conjugate<T>);
      });
    }
  };
  conjugate_x();
  forward(graph, {x});
  graph.phase("checking");
  backward(graph, {x});
  conjugate_x();
}

#define INSTANTIATE(T)          \
  template struct Triangles<T>; \
  template void swap_rows(Graph&, const Matrix<int>&, const Rhs<T>&, Index, bool);
OUTCORE_FOR_EACH_SCALAR(INSTANTIATE)
#undef INSTANTIATE

}  // namespace outcore::dense
