#include "workloads/dense/ldlt.h"

#include "workloads/dense/submit.h"

namespace outcore::dense {
namespace {

/// Factors a diagonal tile. It leaves L there, with ones on its diagonal and zeros above.
template <class T>
struct FactorDiagonal {
  static constexpr Index workspace_for_a_row = 65;
  Index first;
  Op mirror;

  void operator()(Workers& workers, View<T> a, View<int> swaps, View<T> inverse,
                  std::span<T> workspace) const {
    const Index n = a.rows;
    // LAPACK sees the upper triangle as the lower.
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j < i; ++j) a(j, i) = a(i, j);
    }
    const std::span<T> below = workspace.first(n);
    const int info = HostBlas<T>(workers).sytrf_lower(
        mirror, narrow(n), transposed(a), below.data(), swaps.data, workspace.subspan(n));
    if (info != 0) throw Breakdown(first + info);
    for (Index i = 0; i < n; i += swaps.data[i] < 0 ? 2 : 1) {
      invert(a.part(i, i, 2, 2), swaps.data[i] < 0, below[i], inverse.row_range(i, 2));
    }
    for (Index i = 0; i < n; ++i) {
      if (!is_finite(inverse(i, 0)) || !is_finite(inverse(i, 1))) throw Breakdown(first + i + 1);
      swaps.data[i] = narrow(first + std::abs(swaps.data[i]) - 1);
      for (Index j = 0; j < i; ++j) a(i, j) = std::exchange(a(j, i), T{});
      a(i, i) = 1;
    }
  }

  void invert(In<T> d, bool is_pair, T below, View<T> inverse) const {
    if (!is_pair) {
      inverse(0, 0) = T{1} / d(0, 0);
      inverse(0, 1) = 0;
      return;
    }
    // The element beside the diagonal is the largest, so these quotients cannot overflow.
    const T above = mirrored(below, mirror);
    const T scale = T{1} / (d(0, 0) / above * (d(1, 1) / below) - T{1}) / above;
    inverse(0, 0) = d(1, 1) / below * scale;
    inverse(0, 1) = -scale;
    inverse(1, 0) = d(0, 0) / below * scale;
    inverse(1, 1) = 0;
  }
};

/// `first` is the number of the tile's first column.
template <class T>
void swap_columns(Index first, View<T> tile, In<int> swaps) {
  for (Index i = 0; i < tile.rows; ++i) {
    T* row = &tile(i, 0);
    for (Index j = 0; j < tile.cols; ++j) std::swap(row[j], row[swaps.data[j] - first]);
  }
}

/// `tile` holds L·D. That goes to `copy`, and the tile is left with L.
template <class T>
void divide_columns(Op mirror, View<T> tile, View<T> copy, In<T> inverse) {
  const Index last = tile.cols - 1;
  for (Index i = 0; i < tile.rows; ++i) {
    T* __restrict l = &tile(i, 0);
    T* __restrict from = &copy(i, 0);
    std::copy_n(l, tile.cols, from);
    const T* d = inverse.data;
    for (Index j = 0; j <= last; ++j) l[j] = times(from[j], d[2 * j]);
    for (Index j = 0; j < last; ++j) {
      if (d[2 * j + 1] == T{}) continue;
      l[j] += times(from[j + 1], d[2 * j + 1]);
      l[j + 1] += times(from[j], mirrored(d[2 * j + 1], mirror));
    }
  }
}

}  // namespace

template <class T>
void factor_ldlt(Runtime& runtime, Graph& graph, const Triangles<T>& factors) {
  const Matrix<T>& a = *factors.a;
  const Matrix<int>& swaps = *factors.swaps;
  const Matrix<T>& inverse = *factors.inverse_of_d;
  const Op mirror = factors.mirror;
  const Index side = a.tiling().tile.rows;
  const Matrix<T> l_times_d = temporary<T>(runtime, graph, a.size(), a.tiling().tile);
  for (Index k = 0; k < a.grid().rows; ++k) {
    const Extent extent = a(k, k).extent;
    graph
        .task("ldlt", update(a(k, k)), write(swaps(k, 0)), write(inverse(k, 0)),
              scratch<T>(FactorDiagonal<T>::workspace_for_a_row * side))
        .flops((is_real<T> ? 1 : 4) * volume(extent, extent.cols) / 3, Arithmetic::pivoting,
               precision_of(scalar_of<T>()))
        .parallel(FactorDiagonal<T>{k * side, mirror});
    for (Index j = 0; j < k; ++j) swap_rows<T>(graph, swaps, {a(k, j)}, k * side);
    for (Index i = k + 1; i < a.grid().rows; ++i) {
      graph.task("swap columns", update(a(i, k)), read(swaps(k, 0)))
          .cpu([first = k * side](View<T> tile, In<int> with) { swap_columns(first, tile, with); });
      submit<T>(graph, Trsm{Triangle::lower, mirror, Diagonal::unit}, read(a(k, k)),
                update(a(i, k)));
      graph.task("divide", update(a(i, k)), write(l_times_d(i, k)), read(inverse(k, 0)))
          .cpu([mirror](auto... views) { divide_columns<T>(mirror, views...); });
      for (Index j = k + 1; j < i; ++j) {
        submit<T>(graph, Gemm{.op_b = mirror}, read(a(i, k)), read(l_times_d(j, k)),
                  update(a(i, j)));
      }
      submit<T>(graph, LowerGemm{mirror}, read(a(i, k)), read(l_times_d(i, k)), update(a(i, i)));
    }
  }
}

#define INSTANTIATE(T) template void factor_ldlt(Runtime&, Graph&, const Triangles<T>&);
OUTCORE_FOR_EACH_SCALAR(INSTANTIATE)
#undef INSTANTIATE

}  // namespace outcore::dense
