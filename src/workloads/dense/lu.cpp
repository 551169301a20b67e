/// Right-looking tiled LU with partial pivoting over whole columns (Dongarra, Faverge, Ltaief and
/// Luszczek, Concurrency Comput. 26, 2014).

#include "support/scalars.h"
#include "workloads/dense/factors.h"
#include "workloads/dense/submit.h"
#include "workloads/dense/tournament.h"

namespace outcore::dense {
namespace {

template <class T>
Rhs<T> from_tile(const Rhs<T>& column, Index first) {
  return {column.begin() + first, column.end()};
}

/// x[k] -= Σ a(i, k)ᴴ·x[i] for i from `begin` to `end`. Each product has a tile of `parts` to
/// itself, so that the ranks need not take turns.
template <class T>
void subtract_at_once(Graph& graph, const Matrix<T>& a, const Rhs<T>& x, const Matrix<T>& parts,
                      Index k, Index begin, Index end) {
  Rhs<T> products;
  for (Index i = begin; i < end; ++i) {
    submit<T>(graph, Gemm{.op_a = Op::adjoint, .beta = 0}, read(a(i, k)), read(x[i]),
              write(products.emplace_back(parts(i, 0))));
  }
  if (products.empty()) return;
  graph.task("add products", read(products), update(x[k])).cpu([](Views<const T> all, View<T> to) {
    for (Index n = 0; n < all.size(); ++n)
      std::transform(to.data, to.data + to.rows * to.cols, all[n].data, to.data, std::plus());
  });
}

}  // namespace

template <class T>
void Lu<T>::factor(Graph& graph) const {
  if (tournament) return factor_by_tournament(graph, *this);
  const Index width = a.tiling().tile.cols;
  const Index workspace = a.size().rows * std::min<Index>(strip(), width) * (on_gpu ? 3 : 1);
  std::vector<Rhs<T>> trailing;
  for (Index j = 0; j < a.grid().cols; ++j) trailing.push_back(a.column(j));

  for (Index k = 0; k < a.grid().cols; ++k) {
    const auto [top, offset] = DiagonalPlace(a.tiling(), k);
    submit<T>(graph, Panel{k * width, offset, strip()}, update(a.column(k, top)),
              write(pivots(0, k)), scratch<T>(workspace));
    trailing.erase(trailing.begin());
    eliminate(graph, k, trailing);
  }
}

template <class T>
void Lu<T>::eliminate(Graph& graph, Index k, const std::vector<Rhs<T>>& columns) const {
  const auto [top, offset] = DiagonalPlace(a.tiling(), k);
  for (const Rhs<T>& x : columns) {
    submit<T>(graph, Eliminate{offset, strip()}, read(a(top, k)), read(pivots(0, k)),
              update(from_tile(x, top)));
  }
  for (Index i = top + 1; i < a.grid().rows; ++i) {
    for (const Rhs<T>& x : columns) {
      submit<T>(graph, Gemm{.b_offset = offset}, read(a(i, k)), read(x[top]), update(x[i]));
    }
  }
}

template <class T>
void Lu<T>::forward(Graph& graph, const std::vector<Rhs<T>>& sides) const {
  for (Index k = 0; k < a.grid().cols; ++k) eliminate(graph, k, sides);
}

template <class T>
void Lu<T>::backward(Graph& graph, const std::vector<Rhs<T>>& sides) const {
  for (Index k = a.grid().cols - 1; k >= 0; --k) {
    const auto [top, offset] = DiagonalPlace(a.tiling(), k);
    for (const Rhs<T>& x : sides) {
      submit<T>(graph, Substitute{.triangle = Triangle::upper, .offset = offset}, read(a(top, k)),
                update(x[top]));
    }
    for (Index i = top - 1; i >= 0; --i) {
      for (const Rhs<T>& x : sides) {
        submit<T>(graph, Gemm{.b_offset = offset}, read(a(i, k)), read(x[top]), update(x[i]));
      }
    }
  }
}

template <class T>
void Lu<T>::solve_adjoint(Graph& graph, const Rhs<T>& x) const {
  std::optional<Matrix<T>> parts;
  if (tournament) {
    Runtime runtime = tournament->runtime;
    const Extent tile = x.front().extent;
    parts = temporary<T>(runtime, graph, {std::ssize(x) * tile.rows, tile.cols}, tile);
  }
  const auto subtract_tiles = [&](Index k, Index begin, Index end) {
    if (parts) return subtract_at_once(graph, a, x, *parts, k, begin, end);
    const DiagonalPlace at(a.tiling(), k);
    for (Index i = begin; i < end; ++i) {
      submit<T>(graph, Gemm{.op_a = Op::adjoint, .c_offset = at.offset}, read(a(i, k)), read(x[i]),
                update(x[at.tile]));
    }
  };
  for (Index k = 0; k < a.grid().cols; ++k) {
    const auto [top, offset] = DiagonalPlace(a.tiling(), k);
    subtract_tiles(k, 0, top);
    submit<T>(graph, Substitute{Triangle::upper, Op::adjoint, Diagonal::general, offset},
              read(a(top, k)), update(x[top]));
  }
  for (Index k = a.grid().cols - 1; k >= 0; --k) {
    const auto [top, offset] = DiagonalPlace(a.tiling(), k);
    subtract_tiles(k, top + 1, a.grid().rows);
    submit<T>(graph, Eliminate{offset, strip(), Op::adjoint}, read(a(top, k)), read(pivots(0, k)),
              update(from_tile(x, top)));
  }
}

#define INSTANTIATE(T) template struct Lu<T>;
OUTCORE_FOR_EACH_SCALAR(INSTANTIATE)
#undef INSTANTIATE

}  // namespace outcore::dense
