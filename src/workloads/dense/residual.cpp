#include "workloads/dense/residual.h"

#include "workloads/dense/factors.h"
#include "workloads/dense/submit.h"

namespace outcore::dense {

template <class W>
Residual<W>::Residual(Runtime& runtime, Graph& graph, const Matrix<W>& b, const Matrix<W>& x)
    : graph_(graph),
      b_(b),
      x_(x),
      columns_(temporary<Column>(runtime, graph, {1, b.size().cols}, b.tiling().tile)),
      worst_(temporary<double>(runtime, graph, {1, 1}, {1, 1})) {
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
Block<double> Residual<W>::conclude(Block<Norms> norms) {
  measure(b_, &Column::residual);
  for (Index c = 0; c < columns_.grid().cols; ++c) {
    graph_.task("backward error", read(columns_(0, c)), read(norms), update(worst_(0, 0)))
        .cpu([](In<Column> columns, In<Norms> of_a, View<double> worst) {
          for (const Column& column : std::span(columns.data, columns.data + columns.cols)) {
            if (column.residual == 0) continue;
            // The product may be past the range of a double.
            const long double scale =
                static_cast<long double>(of_a(0, 0).infinity) * column.x + column.b;
            worst(0, 0) = std::max(worst(0, 0), static_cast<double>(column.residual / scale));
          }
        });
  }
  return worst_(0, 0);
}

template <class W>
void Residual<W>::measure(const Matrix<W>& matrix, double Column::*field) {
  for_each_index(matrix.grid(), [&](Index i, Index c) {
    graph_.task("column norms", read(matrix(i, c)), update(columns_(0, c)))
        .cpu([field](In<W> tile, View<Column> columns) {
          for_each_index({tile.rows, tile.cols}, [&](Index row, Index col) {
            const double size = magnitude(tile(row, col));
            if (!std::isfinite(size)) throw Overflow();
            columns(0, col).*field = std::max(columns(0, col).*field, size);
          });
        });
  });
}

template class Residual<double>;
template class Residual<std::complex<double>>;

}  // namespace outcore::dense
