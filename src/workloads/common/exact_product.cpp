#include "workloads/common/exact_product.h"

#include <fmt/core.h>

#include "outcore/error.h"
#include "runtime/files.h"
#include "support/launch.h"
#include "workloads/common/tiles.h"

namespace outcore::workload {
namespace {

int significand_bits_of(Scalar scalar) { return scalar == Scalar::float32 ? 24 : 53; }

int bits_of_bound(double bound) { return bound < 1 ? 0 : std::ilogb(bound) + 1; }

void keep_largest_norms(View<const LineNorms> lines, View<LineNorms> largest) {
  for (const LineNorms& line : std::span(lines.data, lines.data + lines.rows * lines.cols)) {
    *largest.data = {std::max(largest.data->sum, line.sum),
                     std::max(largest.data->squares, line.squares),
                     std::max(largest.data->most, line.most)};
  }
}

}  // namespace

bool may_round(const MatrixFile& a, const MatrixFile& b, Scalar scalar) {
  const double of_a = bound_of_integers(a);
  const double of_b = bound_of_integers(b);
  return of_a > 0 && of_b > 0 &&
         of_a * of_b * static_cast<double>(b.size().rows) >
             std::ldexp(1.0, significand_bits_of(scalar));
}

ExactnessCheck::ExactnessCheck(Runtime& runtime, Graph& graph, const Tiling& product, Scalar scalar)
    : runtime_(runtime),
      graph_(graph),
      significand_bits_(significand_bits_of(scalar)),
      rows_(temporary<LineNorms>(runtime, graph, {product.size.rows, 1}, product.tile)),
      columns_(temporary<LineNorms>(runtime, graph, {1, product.size.cols}, product.tile)) {
  graph.may_throw<Inexact>(&Inexact::sum_bits, &Inexact::element_bits);
}

template <class T>
void ExactnessCheck::add_of_a(Block<T> tile) {
  graph_.task("bound rows", read(tile), update(rows_(tile.row, 0)))
      .flops(volume(tile.extent, 32))
      .cpu([](View<const T> a, View<LineNorms> rows) {
        for (Index i = 0; i < a.rows; ++i) {
          LineNorms row = rows.data[i];
          for (Index j = 0; j < a.cols; ++j) row.add(a(i, j));
          rows.data[i] = row;
        }
      });
}

template <class T>
void ExactnessCheck::add_of_b(Block<T> tile) {
  graph_.task("bound columns", read(tile), update(columns_(0, tile.col)))
      .flops(volume(tile.extent, 32))
      .cpu([](View<const T> b, View<LineNorms> columns) {
        for_each_index({b.rows, b.cols}, [&](Index i, Index j) { columns.data[j].add(b(i, j)); });
      });
}

void ExactnessCheck::conclude() {
  const auto largest = temporary<LineNorms>(runtime_, graph_, {2, 1}, {1, 1});
  for (const Index side : {0, 1}) {
    const Matrix<LineNorms>& lines = side == 0 ? rows_ : columns_;
    for_each_index(lines.grid(), [&](Index i, Index j) {
      graph_.task("bound", read(lines(i, j)), update(largest(side, 0))).cpu(keep_largest_norms);
    });
  }
  graph_.task("check exactness", read(largest(0, 0)), read(largest(1, 0)))
      .cpu([bits = significand_bits_](View<const LineNorms> rows, View<const LineNorms> columns) {
        const LineNorms& a = *rows.data;
        const LineNorms& b = *columns.data;
        // Sums of squares are rounded long before the others are.
        const double by_squares = std::sqrt(a.squares * b.squares) * (1 + 0x1p-20);
        const int sum_bits = bits_of_bound(std::min({a.sum * b.most, a.most * b.sum, by_squares}));
        if (sum_bits > bits) throw Inexact(sum_bits, bits_of_bound(std::max(a.most, b.most)));
      });
}

void refuse_inexact_product(const MatrixFile& a, const MatrixFile& b, Scalar scalar,
                            const Inexact& inexact) {
  const bool single = scalar == Scalar::float32;
  const bool by_elements = !single && inexact.element_bits > 53;
  const int most = single ? 24 : by_elements || a.is_sparse() ? 53 : 63;
  throw Error(
      ErrorKind::bad_input,
      fmt::format(
          "the product of the integers in {} and {} cannot be exact: {} {} bits, and the "
          "limit {}is {}; {}for a rounded product, store one of them as floating-point numbers",
          a.path().string(), b.path().string(),
          by_elements ? "an element has" : "its sums may need",
          by_elements ? inexact.element_bits : inexact.sum_bits,
          single ? "in single precision " : "", most,
          single ? "leave out --precision single or, " : ""));
}

template void ExactnessCheck::add_of_a(Block<float>);
template void ExactnessCheck::add_of_a(Block<double>);
template void ExactnessCheck::add_of_b(Block<float>);
template void ExactnessCheck::add_of_b(Block<double>);

}  // namespace outcore::workload
