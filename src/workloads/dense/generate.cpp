/// Random matrices. Each element is a function of its place, so tiles are made in any order.

#include <fmt/core.h>

#include "outcore/error.h"
#include "support/text.h"
#include "workloads/common/inputs.h"
#include "workloads/common/tile_choice.h"
#include "workloads/dense/generate.h"
#include "workloads/dense/submit.h"

namespace outcore {
namespace dense {
namespace {

struct Recipe {
  RandomMatrix kind;
  Index order;
  std::uint64_t seed;

  double operator()(Index row, Index col) const {
    if (kind == RandomMatrix::spd) {
      // Strictly diagonally dominant, and so positive definite.
      if (row == col) return static_cast<double>(order);
      if (row < col) std::swap(row, col);
    }
    return random_at(seed, static_cast<std::uint64_t>(row * order + col));
  }
};

template <class T>
void record_random(Runtime& runtime, Graph& graph, const Recipe& recipe, const Output& output,
                   Extent tile) {
  const Matrix<T> a = temporary<T>(runtime, graph, {recipe.order, recipe.order}, tile);
  graph.phase("generating");
  for_each_index(a.grid(), [&](Index i, Index j) {
    graph.task("random", write(a(i, j)))
        .flops(volume(a(i, j).extent, 50))
        .cpu([recipe, origin = Extent{i * tile.rows, j * tile.cols}](View<T> out) {
          for_each_index({out.rows, out.cols}, [&](Index row, Index col) {
            out(row, col) = static_cast<T>(recipe(origin.rows + row, origin.cols + col));
          });
        });
  });
  graph.save(a, output);
}

}  // namespace
}  // namespace dense

RunReport generate(Runtime& runtime, RandomMatrix kind, Index order, std::uint64_t seed,
                   const Output& output, const RunOptions& options) {
  constexpr Index largest_order = Index{1} << 24;
  if (order < 1 || order > largest_order) {
    throw Error(ErrorKind::bad_input,
                fmt::format("the order {} is out of range: use 1 to {}", order, largest_order));
  }
  const Scalar scalar = workload::working_scalar({}, options.precision);
  const auto record = [&](Graph& graph, const workload::TileChoice& choice) {
    const auto typed =
        scalar == Scalar::float32 ? dense::record_random<float> : dense::record_random<double>;
    typed(runtime, graph, {kind, order, seed}, output, choice.tile);
  };
  // Whole rows for .npy and whole columns for text, so that each tile is one piece of the file.
  const bool by_rows = lower_case(output.name()).find(".mtx") == std::string::npos;
  const auto shape = [&](Index width) {
    const Index lines = std::clamp<Index>(width * width / order, 1, order);
    return by_rows ? Extent{lines, order} : Extent{order, lines};
  };
  const auto tasks = [&](Extent tile) {
    return dense::volume(Tiling{{order, order}, tile}.grid(), 2);
  };
  const workload::TileProblem problem{output.name(), order, tasks, record, shape};
  return workload::carry_out(runtime, problem,
                             workload::choose_tile(runtime, problem, options.tile), options, scalar,
                             {order, order});
}

}  // namespace outcore
