#include "workloads/dense/rotation.h"

#include <bit>

#include "workloads/dense/submit.h"
#include "workloads/dense/triangles.h"

namespace outcore::dense {
namespace {

/// Rotates each half of the `span` rows from `first` on, and then one half against the other.
/// Rows beyond `rows` do not take part. A complex element counts as two real ones.
template <class R>
void rotate_span(Views<R> tiles, Index rows, Index first, Index span, bool undo) {
  if (span == 1 || first >= rows) return;
  const Index half = span / 2;
  const auto rotate_halves = [&] {
    rotate_span(tiles, rows, first, half, undo);
    rotate_span(tiles, rows, first + half, half, undo);
  };
  if (!undo) rotate_halves();
  for (Index row = first; row < std::min(first + half, rows - half); ++row) {
    const double tangent = 1 + random_at(half, row) / 2;
    const double cosine = 1 / std::sqrt(1 + tangent * tangent);
    const auto c = static_cast<R>(cosine);
    const auto s = static_cast<R>(cosine * (undo ? -tangent : tangent));
    R* __restrict upper = row_in(tiles, row);
    R* __restrict lower = row_in(tiles, row + half);
    for (Index j = 0, cols = tiles[0].cols; j < cols; ++j) {
      const R above = upper[j];
      upper[j] = c * above + s * lower[j];
      lower[j] = c * lower[j] - s * above;
    }
  }
  if (undo) rotate_halves();
}

}  // namespace

template <class T>
void rotate_rows(Graph& graph, const Rhs<T>& x, bool undo) {
  const Extent size = extent_of(x);
  const auto levels = static_cast<Index>(std::bit_width(static_cast<std::uint64_t>(size.rows)));
  graph.task("rotate", update(x))
      .touches(volume(size, levels) * sizeof(T))
      .cpu([undo](Views<T> tiles) {
        std::vector<detail::Buffer> reals;
        for (Index n = 0; n < tiles.size(); ++n) {
          reals.push_back({reinterpret_cast<std::byte*>(tiles[n].data), tiles[n].rows,
                           tiles[n].cols * (is_real<T> ? 1 : 2)});
        }
        const Index rows = height_of(tiles);
        const auto span = static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(rows)));
        rotate_span(Views<Real<T>>(reals), rows, 0, span, undo);
      });
}

template <class T>
void rotate_both_sides(Runtime& runtime, Graph& graph, const Matrix<T>& a, const Matrix<T>& to,
                       Op mirror) {
  // The mirror image of Q·a is a·Qᵀ.
  const Matrix<T> image = temporary<T>(runtime, graph, a.size(), a.tiling().tile);
  const Index tiles = a.grid().cols;
  graph.phase("rotating");
  for (Index j = 0; j < tiles; ++j) {
    rotate_rows(graph, a.column(j), false);
    for (Index i = 0; i < tiles; ++i) {
      graph.task("mirror", read(a(i, j)), write(image(j, i)))
          .parallel([mirror](Workers& workers, In<T> from, View<T> out) {
            HostBlas<T>(workers).transpose(from, out);
            if (is_real<T> || mirror != Op::adjoint) return;
            std::transform(out.data, out.data + out.rows * out.cols, out.data, conjugate<T>);
          });
    }
  }
  graph.phase("rotating");
  for (Index j = 0; j < tiles; ++j) {
    rotate_rows(graph, image.column(j), false);
    for (Index i = j; i < tiles; ++i) convert(graph, image(i, j), to(i, j));
  }
}

#define INSTANTIATE(T)                                    \
  template void rotate_rows(Graph&, const Rhs<T>&, bool); \
  template void rotate_both_sides(Runtime&, Graph&, const Matrix<T>&, const Matrix<T>&, Op);
OUTCORE_FOR_EACH_SCALAR(INSTANTIATE)
#undef INSTANTIATE

}  // namespace outcore::dense
