#include "workloads/dense/residual.h"

#include "workloads/dense/factors.h"
#include "workloads/dense/submit.h"

namespace outcore::dense {

template <class W>
Residual<W>::Residual(Runtime& runtime, Graph& graph, const Matrix<W>& b, const Matrix<W>& x,
                      const Scales& scales)
    : graph_(graph),
      b_(b),
      x_(x),
      scales_(scales),
      columns_(temporary<Column>(runtime, graph, {1, b.size().cols}, b.tiling().tile)),
      worst_(temporary<BackwardErrors>(runtime, graph, {1, 1}, {1, 1})) {
  measure(b_, &Column::b);
  measure(x_, &Column::x);
}

template <class W>
void Residual<W>::subtract(const Matrix<W>& a, Index i, Index j) {
  const DiagonalPlace at(a.tiling(), j);
  for (Index c = 0; c < b_.grid().cols; ++c) {
    submit<W>(graph_, Gemm{.b_offset = at.offset}, read(a(i, j)), read(x_(at.tile, c)),
              update(b_(i, c)));
  }
}

template <class W>
Block<BackwardErrors> Residual<W>::conclude(Block<Norms> norms) {
  measure(b_, &Column::residual);
  for (Index c = 0; c < columns_.grid().cols; ++c) {
    graph_.task("backward errors", read(columns_(0, c)), read(norms), update(worst_(0, 0)))
        .cpu([](In<Column> columns, In<Norms> of_a, View<BackwardErrors> out) {
          BackwardErrors& worst = out(0, 0);
          for (const auto& [b, x, residual] :
               std::span(columns.data, columns.data + columns.cols)) {
            if (residual.plain == 0) continue;
            // The product may be past the range of a double.
            const long double scale =
                static_cast<long double>(of_a(0, 0).infinity) * x.plain + b.plain;
            worst.plain = std::max(worst.plain, static_cast<double>(residual.plain / scale));
            worst.scaled =
                std::max({worst.scaled, worst.plain, residual.scaled / (x.scaled + b.scaled)});
          }
        });
  }
  return worst_(0, 0);
}

template <class W>
void Residual<W>::measure(const Matrix<W>& matrix, Largest Column::*field) {
  for_each_index(matrix.grid(), [&](Index i, Index c) {
    graph_.task("column sizes", read(matrix(i, c)), read(scales_(i, 0)), update(columns_(0, c)))
        .cpu([field](In<W> tile, In<Scale> scales, View<Column> columns) {
          for (Index row = 0; row < tile.rows; ++row) {
            const double scale =
                field == &Column::x ? 1 / scales(row, 0).column : scales(row, 0).row;
            for (Index col = 0; col < tile.cols; ++col) {
              const double size = magnitude(tile(row, col));
              if (!std::isfinite(size)) throw Overflow();
              Largest& most = columns(0, col).*field;
              most = {std::max(most.plain, size), std::max(most.scaled, size * scale)};
            }
          }
        });
  });
}

template class Residual<double>;
template class Residual<std::complex<double>>;

}  // namespace outcore::dense
