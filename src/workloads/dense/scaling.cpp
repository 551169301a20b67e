#include "workloads/dense/scaling.h"

#include "workloads/dense/factors.h"
#include "workloads/dense/submit.h"

namespace outcore::dense {

double power_of_two(double value) {
  return std::ldexp(1.0, std::clamp(std::ilogb(value), -1020, 1020));
}

void set_to_ones(Graph& graph, const Scales& scales) {
  for (const Block<Scale>& tile : scales.column(0)) {
    graph.task("no scales", write(tile)).cpu([](View<Scale> to) {
      std::fill_n(to.data, to.rows, Scale{1, 1});
    });
  }
}

template <class W>
Equilibration<W>::Equilibration(Runtime& runtime, const Tiling& tiling, Pass<W> pass)
    : runtime_(runtime), tiling_(tiling), pass_(std::move(pass)) {}

template <class W>
Scales Equilibration<W>::balance() {
  Scales scales = runtime_.matrix<Scale>({tiling_.size.rows, 1}, tiling_.tile);
  Graph graph(runtime_);
  graph.phase("scaling");
  set_to_ones(graph, scales);
  graph.plan().run();
  for (int sweep = 0; sweep < 2; ++sweep) {
    fit(scales, &Scale::row, false);
    fit(scales, &Scale::column, false);
  }
  fit_rows(scales);
  return scales;
}

template <class W>
void Equilibration<W>::fit_rows(const Scales& scales) {
  ++shuffles_;
  fit(scales, &Scale::row, true);
}

template <class W>
void Equilibration<W>::fit(const Scales& scales, double Scale::*side, bool shuffles) {
  Graph graph(runtime_);
  graph.phase("scaling");
  const auto sums = temporary<double>(runtime_, graph, scales.size(), tiling_.tile);
  pass_(graph, [&](const Matrix<W>& a, Index i, Index j) {
    const auto [top, first] = DiagonalPlace(tiling_, j);
    const bool of_rows = side == &Scale::row;
    graph
        .task(of_rows ? "sum rows" : "sum columns", read(a(i, j)),
              read(scales(of_rows ? top : i, 0)), update(sums(of_rows ? i : top, 0)))
        .flops(volume(a(i, j).extent, 32))
        .cpu([of_rows, offset = first](In<W> tile, In<Scale> other, View<double> to) {
          for_each_index({tile.rows, tile.cols}, [&](Index row, Index col) {
            const double size = magnitude(tile(row, col));
            of_rows ? to.data[row] += size * other.data[offset + col].column
                    : to.data[offset + col] += size * other.data[row].row;
          });
        });
  });
  for (Index i = 0; i < sums.grid().rows; ++i) {
    graph.task("set scales", read(sums(i, 0)), update(scales(i, 0)))
        .cpu([side, stream = shuffles ? shuffles_ : 0, first = i * tiling_.tile.rows](
                 In<double> from, View<Scale> to) {
          for (Index n = 0; n < to.rows; ++n) {
            const double chance = stream == 0 ? 1 : std::exp2(random_at(stream, first + n));
            if (from.data[n] > 0) to.data[n].*side = power_of_two(chance / from.data[n]);
          }
        });
  }
  graph.plan().run();
}

template class Equilibration<double>;
template class Equilibration<std::complex<double>>;

}  // namespace outcore::dense
