#include "workloads/dense/survey.h"

#include <array>

#include "support/numbers.h"
#include "workloads/dense/submit.h"

namespace outcore::dense {
namespace {

/// Adds one row of a tile to its own sums and to those of the columns.
template <class W>
void add_row(std::span<const W> values, const double* __restrict z, double z_row,
             typename Survey<W>::Row& row, double* __restrict magnitudes, W* __restrict probes) {
  // Independent partial sums let the compiler vectorise without changing the arithmetic.
  constexpr std::size_t lanes = 4;
  std::array<W, lanes> sum{};
  std::array<W, lanes> probe{};
  std::array<double, lanes> total{};
  const auto add = [&](std::size_t j, std::size_t lane) {
    const W value = values[j];
    const double size = magnitude(value);
    sum[lane] += value;
    probe[lane] += value * z[j];
    total[lane] += size;
    magnitudes[j] += size;
    probes[j] += value * z_row;
  };
  std::size_t j = 0;
  for (; j + lanes <= values.size(); j += lanes) {
    for (std::size_t lane = 0; lane < lanes; ++lane) add(j + lane, lane);
  }
  for (; j < values.size(); ++j) add(j, 0);
  row.sum += (sum[0] + sum[1]) + (sum[2] + sum[3]);
  row.probe += (probe[0] + probe[1]) + (probe[2] + probe[3]);
  row.magnitude += (total[0] + total[1]) + (total[2] + total[3]);
}

template <class W>
void add_tile(Extent origin, In<W> tile, View<typename Survey<W>::Row> rows,
              View<double> magnitudes, View<W> probes, std::span<double> z) {
  for (Index j = 0; j < tile.cols; ++j) z[j] = signed_probe(0, origin.cols + j);
  for (Index i = 0; i < tile.rows; ++i) {
    const double z_row = signed_probe(0, origin.rows + i);
    const Index diagonal = origin.rows + i - origin.cols;
    const bool has_diagonal = diagonal >= 0 && diagonal < tile.cols;
    W saved{};
    if (has_diagonal) {
      rows(i, 0).diagonal = tile(i, diagonal);
      saved = probes(0, diagonal);
      z[diagonal] = 0;
    }
    add_row<W>({&tile(i, 0), static_cast<std::size_t>(tile.cols)}, z.data(), z_row, rows(i, 0),
               magnitudes.data, probes.data);
    if (has_diagonal) {
      probes(0, diagonal) = saved;
      z[diagonal] = z_row;
    }
  }
}

template <class W>
double gap_to_adjoint(const typename Survey<W>::Row& row, W column_probe) {
  return std::abs(row.probe - conjugate(column_probe)) + std::abs(std::imag(row.diagonal));
}

}  // namespace

template <class W>
Survey<W>::Survey(Runtime& runtime, Graph& graph, const Tiling& tiling, bool hermitian,
                  const Limits& limits)
    : graph_(graph),
      tiling_(tiling),
      hermitian_(hermitian),
      limits_(limits),
      rows_(temporary<Row>(runtime, graph, {tiling.size.rows, 1}, tiling.tile)),
      column_magnitudes_(temporary<double>(runtime, graph, {1, tiling.size.cols}, tiling.tile)),
      column_probes_(temporary<W>(runtime, graph, {1, tiling.size.cols}, tiling.tile)),
      norms_(temporary<Norms>(runtime, graph, {1, 1}, {1, 1})) {}

template <class W>
void Survey<W>::add(Block<W> tile, Index i, Index j) {
  const Extent origin{i * tiling_.tile.rows, j * tiling_.tile.cols};
  graph_
      .task("survey", read(tile), update(rows_(i, 0)), update(column_magnitudes_(0, j)),
            update(column_probes_(0, j)), scratch<double>(tiling_.extent_of(0, 0).cols))
      .flops(volume(tile.extent, 96))
      .cpu([origin](auto... views) { add_tile<W>(origin, views...); });
}

template <class W>
Block<Norms> Survey<W>::conclude() {
  using Cause = Unsuitable::Cause;
  const Block<Norms> norms = norms_(0, 0);
  for (Index i = 0; i < rows_.grid().rows; ++i) {
    const Index first = i * tiling_.tile.rows + 1;
    graph_.task("norm", read(rows_(i, 0)), update(norms))
        .cpu([first, limits = limits_](In<Row> rows, View<Norms> out) {
          for (Index n = 0; n < rows.rows; ++n) {
            const double sum = rows(n, 0).magnitude;
            if (sum > limits.largest) throw Unsuitable(Cause::too_large, first + n);
            if (sum > 0 && sum < limits.smallest) throw Unsuitable(Cause::too_small, first + n);
            out(0, 0).infinity = std::max(out(0, 0).infinity, sum);
          }
        });
    if (!hermitian_) continue;
    graph_
        .task("hermitian", read(rows_(i, 0)), read(column_magnitudes_(0, i)),
              read(column_probes_(0, i)), update(norms))
        .cpu([first, tolerance = limits_.asymmetry()](In<Row> rows, In<double> magnitudes,
                                                      In<W> probes,
                                                      View<Norms> /*keeps the rows in order*/) {
          for (Index n = 0; n < rows.rows; ++n) {
            const Row& row = rows(n, 0);
            const double gap = gap_to_adjoint<W>(row, probes(0, n));
            if (gap > tolerance * row.magnitude + tolerance * magnitudes(0, n)) {
              throw Unsuitable(Cause::not_hermitian, first + n);
            }
            if (std::real(row.diagonal) <= 0) {
              throw Unsuitable(Cause::diagonal_not_positive, first + n);
            }
          }
        });
  }
  for (Index j = 0; j < column_magnitudes_.grid().cols; ++j) {
    graph_.task("norm", read(column_magnitudes_(0, j)), update(norms))
        .cpu([](In<double> sums, View<Norms> out) {
          out(0, 0).one =
              std::max(out(0, 0).one, *std::max_element(sums.data, sums.data + sums.cols));
        });
  }
  return norms;
}

template <class W>
void Survey<W>::row_sums(const Matrix<W>& b) {
  for (Index i = 0; i < b.grid().rows; ++i) {
    graph_.task("row sums", read(rows_(i, 0)), write(b(i, 0))).cpu([](In<Row> rows, View<W> out) {
      for (Index n = 0; n < rows.rows; ++n) out(n, 0) = rows(n, 0).sum;
    });
  }
}

template <class W>
void Survey<W>::random_sums(const Matrix<W>& b) {
  for (Index i = 0; i < b.grid().rows; ++i) {
    graph_.task("random sums", read(rows_(i, 0)), write(b(i, 0)))
        .cpu([first = i * tiling_.tile.rows](In<Row> rows, View<W> out) {
          for (Index n = 0; n < rows.rows; ++n)
            out(n, 0) = rows(n, 0).probe + rows(n, 0).diagonal * signed_probe(0, first + n);
        });
  }
}

template <class W>
void Survey<W>::row_scales(const Scales& scales) {
  for (Index i = 0; i < scales.grid().rows; ++i) {
    graph_.task("scales", read(rows_(i, 0)), write(scales(i, 0)))
        .cpu([](In<Row> rows, View<Scale> out) {
          for (Index n = 0; n < rows.rows; ++n)
            out(n, 0) = {rows(n, 0).magnitude > 0 ? 1 / rows(n, 0).magnitude : 1, 1};
        });
  }
}

template <class W>
void Survey<W>::measure_columns(Block<ColumnRange> range) {
  for (Index j = 0; j < column_magnitudes_.grid().cols; ++j) {
    graph_.task("column range", read(column_magnitudes_(0, j)), update(range))
        .cpu([first = j == 0](In<double> sums, View<ColumnRange> out) {
          const auto [least, most] = std::minmax_element(sums.data, sums.data + sums.cols);
          *out.data = {first ? *least : std::min(out.data->least, *least),
                       std::max(out.data->most, *most)};
        });
  }
}

template <class W>
void Survey<W>::measure_rows(Block<ColumnRange> range) {
  for (Index i = 0; i < rows_.grid().rows; ++i) {
    graph_.task("row range", read(rows_(i, 0)), update(range))
        .cpu([first = i == 0](In<Row> rows, View<ColumnRange> out) {
          if (first) out.data->least = HUGE_VAL;
          for (const Row& row : std::span(rows.data, rows.data + rows.rows)) {
            *out.data = {std::min(out.data->least, row.magnitude),
                         std::max(out.data->most, row.magnitude)};
          }
        });
  }
}

template <class W>
void Survey<W>::find_symmetry(Block<Symmetry> symmetry) {
  for (Index i = 0; i < rows_.grid().rows; ++i) {
    graph_
        .task("symmetry", read(rows_(i, 0)), read(column_magnitudes_(0, i)),
              read(column_probes_(0, i)), update(symmetry))
        .cpu([first = i * tiling_.tile.rows + 1, tolerance = limits_.asymmetry()](
                 In<Row> rows, In<double> magnitudes, In<W> probes, View<Symmetry> out) {
          for (Index n = 0; n < rows.rows; ++n) {
            const Row& row = rows(n, 0);
            const auto note = [&](Index& found, bool fails) {
              if (fails && found == 0) found = first + n;
            };
            const double rounding = tolerance * row.magnitude + tolerance * magnitudes(0, n);
            note(out.data->not_hermitian, gap_to_adjoint<W>(row, probes(0, n)) > rounding);
            note(out.data->not_symmetric, std::abs(row.probe - probes(0, n)) > rounding);
            note(out.data->diagonal_not_positive, std::real(row.diagonal) <= 0);
          }
        });
  }
}

template class Survey<double>;
template class Survey<std::complex<double>>;

}  // namespace outcore::dense
