#include "workloads/sparse/krylov/space.h"

#include <array>

#include "runtime/tasks.h"

namespace outcore::sparse {
namespace {

constexpr Index most_sums = Program::most_instructions;

std::array<Complex, most_sums> add_up(Views<const Complex> parts) {
  std::array<Complex, most_sums> sums{};
  for (Index part = 0; part < parts.size(); ++part) {
    for (Index n = 0; n < most_sums; ++n) sums[n] += parts[part].data[n];
  }
  return sums;
}

}  // namespace

Space::Space(Runtime& runtime, const SparseMatrix& matrix, std::size_t scalars)
    : seen(scalars),
      runtime_(runtime),
      matrix_(matrix),
      scalars_(runtime.matrix<Complex>({1, static_cast<Index>(scalars)},
                                       {1, static_cast<Index>(scalars)})) {}

void Space::prepare(Graph& graph) const {
  graph.phase("iterating");
  graph.keep_order();
  keep_to_one_kind_of_processor(graph);
  graph.reserve(matrix_.heap_bytes());
}

Block<Complex> Space::sums_of(Index strip, std::size_t group) {
  // The blocks past the strips' are the tree's inner nodes.
  const Index blocks = matrix_.blocking.strips() + matrix_.blocking.strips() / (fan_in - 1) + 8;
  while (sums_.size() <= group)
    sums_.push_back(runtime_.matrix<Complex>({blocks, most_sums}, {1, most_sums}));
  return sums_[group](strip, 0);
}

void Space::for_each_strip(const std::function<void(Index)>& visit) const {
  for (Index strip = 0; strip < matrix_.blocking.strips(); ++strip) visit(strip);
}

void Space::sweep(Graph& graph, VectorId from, VectorId to,
                  const std::function<void(Index)>& before,
                  const std::function<void(Index)>& after) {
  Index ready = 0;
  for_each_strip([&](Index strip) {
    // A rank must not wait for the end of its neighbour's sweep.
    Index needed = runtime_.ranks() > 1 ? matrix_.blocking.strips() - 1 : strip;
    for (const Piece& piece : matrix_.strip(strip)) {
      if (!piece.tiles.empty()) needed = std::max<Index>(needed, piece.tiles.back());
    }
    while (ready <= needed) before(ready++);
    multiply(graph, strip, from, to);
    after(strip);
  });
}

void Space::reduce(Graph& graph, std::function<void(std::span<const Complex>, Scalars)> use,
                   std::size_t group) {
  Index next = 0;
  Index end = matrix_.blocking.strips();
  const auto take = [&] {
    std::vector<Block<Complex>> parts;
    while (next < end && parts.size() < fan_in) parts.push_back(sums_of(next++, group));
    return parts;
  };
  while (end - next > static_cast<Index>(fan_in)) {
    const auto parts = take();
    graph.task("sum", update(sums_of(end++, group)), read(parts))
        .cpu([](View<Complex> to, auto from) {
          std::copy_n(add_up(from).begin(), most_sums, to.data);
        });
  }
  graph.task("sum", update(scalars_(0, 0)), read(take()))
      .cpu([use = std::move(use)](View<Complex> to, auto from) {
        use(add_up(from), {to.data, static_cast<std::size_t>(to.cols)});
      });
}

void Space::compute(Graph& graph, std::function<void(Scalars)> change) const {
  graph.task("scalars", update(scalars_(0, 0))).cpu([change = std::move(change)](View<Complex> to) {
    to.data[one] = 1;
    change({to.data, static_cast<std::size_t>(to.cols)});
  });
}

void Space::fetch(Graph& graph) { graph.fetch(scalars_(0, 0), seen.data()); }

}  // namespace outcore::sparse
