/// A dense matrix for many products. Its tiles are swept blocks, so the same ones stay in memory.

#include "workloads/dense/held_matrix.h"

#include <array>
#include <numeric>

#include "workloads/common/inputs.h"
#include "workloads/dense/submit.h"

namespace outcore::dense {
namespace {

/// Wide tiles are read faster from a file of rows. A huge matrix gets larger ones, to keep the plan
/// small.
Extent tile_to_hold(Extent size, std::optional<Index> side) {
  constexpr Index least_elements = Index{1} << 18;
  constexpr Index most_tiles = Index{1} << 14;
  workload::require_range("--tile", side, 1, 15);
  size = {std::max<Index>(size.rows, 1), std::max<Index>(size.cols, 1)};
  if (side) return {std::min(*side, size.rows), std::min(*side, size.cols)};
  const Index elements = std::max(least_elements, size.rows * size.cols / most_tiles);
  const Index cols = std::min(size.cols, std::max(elements / size.rows, elements / 128));
  return {std::clamp<Index>(elements / cols, 1, size.rows), cols};
}

/// y += a·x or aᴴ·x for one column. The BLAS's product would first copy all of a.
template <class T>
void add_product_with_vector(bool adjoint, In<T> a, const T* x, T* __restrict y) {
  // Independent partial sums, so that the compiler may add them side by side.
  constexpr Index partial_sums = 8;
  for (Index row = 0; row < a.rows; ++row) {
    const T* values = &a(row, 0);
    if (adjoint) {
      for (Index n = 0; n < a.cols; ++n) y[n] += times(conjugate(values[n]), x[row]);
      continue;
    }
    std::array<T, partial_sums> sums{};
    Index n = 0;
    for (; n + partial_sums <= a.cols; n += partial_sums) {
      for (Index k = 0; k < partial_sums; ++k) sums[k] += times(values[n + k], x[n + k]);
    }
    for (; n < a.cols; ++n) sums[0] += times(values[n], x[n]);
    y[row] += std::accumulate(sums.begin(), sums.end(), T{});
  }
}

template <class T>
class HeldTiles final : public workload::HeldMatrix {
 public:
  HeldTiles(Runtime& runtime, const MatrixFile& file, Extent tile)
      : runtime_(runtime), tiling_{file.size(), tile}, blocks_(declare()) {
    const auto record_loading = [&](Graph& graph) {
      graph.phase("reading");
      const Matrix<T> loaded = temporary<T>(runtime, graph, tiling_.size, tile);
      graph.load(file, loaded,
                 [&](Index i, Index j) { convert(graph, loaded(i, j), block(i, j)); });
    };
    const Needs needs = needs_of(runtime, [&](Graph& graph) {
      record_loading(graph);
      // The plans for the matrix and for its adjoint are both kept.
      const double tiles = volume(tiling_.grid(), 1);
      const auto ends = static_cast<double>(tiling_.grid().rows + tiling_.grid().cols);
      graph.reserve(2 * plan_bytes(runtime, {tiles + ends, 3 * tiles + ends, tiles + ends}));
      graph.reserve_per_worker(blas_memory(tile));
    });
    require_budget(runtime, needs);
    choose_width(runtime, needs, sizeof(T) * (tiling_.size.rows + tiling_.size.cols));
    Graph graph(runtime);
    graph.keep_order();
    record_loading(graph);
    Plan plan = graph.plan();
    plan.run();
    report = {scalar_of<T>(), tiling_.size, tile, needs.least_memory, plan.statistics()};
  }

  void record(Graph& graph, const workload::Application& application) const override {
    const bool adjoint = application.adjoint;
    const Index width = application.x.cols;
    const Extent sides = adjoint ? Extent{tiling_.tile.cols, tiling_.tile.rows} : tiling_.tile;
    const auto x = temporary<T>(runtime_, graph, {application.x.rows, width}, {sides.cols, width});
    const auto y = temporary<T>(runtime_, graph, {application.y.rows, width}, {sides.rows, width});
    if (width > 1) graph.reserve_per_worker(blas_memory(tiling_.tile));
    // The updates of one tile of y run in turn, so several tiles advance together.
    constexpr Index together = 16;
    for (Index first = 0; first < y.grid().rows; first += together) {
      const Index end = std::min(first + together, y.grid().rows);
      for (Index k = 0; k < x.grid().rows; ++k) {
        if (first == 0) application.take(graph, x(k, 0), k * sides.cols, 0);
        for (Index n = first; n < end; ++n)
          add_product(graph, adjoint, adjoint ? k : n, adjoint ? n : k, x(k, 0), y(n, 0));
      }
      for (Index n = first; n < end; ++n) application.give(graph, y(n, 0), n * sides.rows);
    }
  }

  void run(Plan& plan, const workload::Application& application) const override {
    application.x.cols > 1 ? run_with_blas(plan, tiling_.tile, runtime_.budget()) : plan.run();
  }

 private:
  Matrix<T> declare() const {
    std::vector<Index> lengths;
    for_each_index(tiling_.grid(), [&](Index i, Index j) {
      lengths.push_back(tiling_.extent_of(i, j).rows * tiling_.extent_of(i, j).cols);
    });
    return runtime_.swept<T>(std::move(lengths));
  }
  Block<T> block(Index i, Index j) const { return blocks_(i * tiling_.grid().cols + j, 0); }

  void add_product(Graph& graph, bool adjoint, Index i, Index j, Block<T> x, Block<T> y) const {
    const Extent extent = tiling_.extent_of(i, j);
    graph.task("gemm", read(block(i, j)), read(x), update(y))
        .flops((is_real<T> ? 2 : 8) * volume(extent, x.extent.cols))
        .near(static_cast<double>(i) / static_cast<double>(tiling_.grid().rows))
        .parallel([=](Workers& workers, In<T> held, In<T> from, View<T> to) {
          const In<T> a{held.data, extent.rows, extent.cols, extent.cols};
          if (to.cols == 1) return add_product_with_vector(adjoint, a, from.data, to.data);
          gemm(HostBlas<T>(workers), 1, adjoint ? Op::adjoint : Op::none, a, Op::none, from, 1, to);
        });
  }

  mutable Runtime runtime_;
  Tiling tiling_;
  Matrix<T> blocks_;
};

}  // namespace

std::unique_ptr<workload::HeldMatrix> hold(Runtime& runtime, const MatrixFile& a, Scalar scalar,
                                           std::optional<Index> tile) {
  return with_scalar(scalar, [&]<class T>(T) -> std::unique_ptr<workload::HeldMatrix> {
    return std::make_unique<HeldTiles<T>>(runtime, a, tile_to_hold(a.size(), tile));
  });
}

}  // namespace outcore::dense
