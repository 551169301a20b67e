#include "plan/cluster/owners.h"

#include <cmath>
#include <numeric>

#include "plan/costs.h"
#include "plan/place.h"

namespace outcore {
namespace {

/// How tiles are dealt to ranks. With a `skew`, each row of tiles starts one rank further on, so
/// that even a few neighbouring tiles are shared evenly.
struct Cycle {
  Index rows;
  Index cols;
  Index skew = 0;

  Index rank_of(const BlockInfo& tile) const {
    return tile.row % rows * cols + (tile.col + skew * (tile.row / rows)) % cols;
  }
  bool operator==(const Cycle&) const = default;
};

/// The tasks that load or save a run of tiles take turns among the ranks that own those.
BlockId anchor_in_run(const TaskGraph& graph, TaskId task, BlockId anchor, Cycle grid) {
  const auto operands = graph.operands(task);
  const BlockInfo& first = graph.blocks[anchor];
  const auto count = std::count_if(operands.begin(), operands.end(), [&](const Operand& operand) {
    return graph.blocks[operand.block].array == first.array;
  });
  const BlockId turn = operands[(first.row / grid.rows + first.col / grid.cols) % count].block;
  return graph.blocks[turn].array == first.array ? turn : anchor;
}

RankId owner_of(const TaskGraph& graph, TaskId task, std::span<const RankId> holders, Cycle grid) {
  const TaskInfo& info = graph[task];
  const Index ranks = grid.rows * grid.cols;
  if (info.role == Role::for_host) return everyone;
  if (info.position) return static_cast<RankId>(*info.position * ranks >> 16U);
  std::optional<BlockId> anchor = anchor_of(graph, task);
  if (!anchor) return static_cast<RankId>(index(task) % ranks);
  if (info.io) anchor = anchor_in_run(graph, task, *anchor, grid);

  const auto operands = graph.operands(task);
  const Mode mode = std::find_if(operands.begin(), operands.end(), [&](const Operand& operand) {
                      return operand.block == *anchor;
                    })->mode;
  const BlockInfo& block = graph.blocks[*anchor];
  const Extent tiles = graph.blocks.array_of(*anchor).tiling.grid();
  const bool is_line = tiles.rows == 1 || tiles.cols == 1;
  const bool stays = mode == Mode::read || (mode == Mode::update && is_line);
  if (stays && holders[index(*anchor)] < everyone) return holders[index(*anchor)];
  return static_cast<RankId>(is_line ? (block.row + block.col) % ranks : grid.rank_of(block));
}

/// The squarest first.
std::vector<Cycle> grids_for(Index ranks) {
  auto rows = static_cast<Index>(std::sqrt(ranks));
  while (ranks % rows != 0) --rows;
  std::vector<Cycle> grids;
  for (const Index each : {rows, ranks / rows, Index{1}, ranks}) {
    const Cycle grid{each, ranks / each};
    if (std::find(grids.begin(), grids.end(), grid) == grids.end()) grids.push_back(grid);
  }
  grids.push_back({rows, ranks / rows, 1});
  return grids;
}

/// Each rank as two queues that never reorder: one for its workers, and one for its files.
class Clocks {
 public:
  explicit Clocks(const Problem& problem)
      : problem_(problem), ranks_(problem.machine.ranks()), blocks_(problem.graph.blocks.size()) {}

  double start(TaskId task, RankId owner) {
    const TaskInfo& info = problem_.graph[task];
    const auto own = owner == everyone ? std::span(ranks_) : std::span(ranks_).subspan(owner, 1);
    double start = 0;
    for (const Rank& rank : own) start = std::max({start, rank.started, rank.free[info.io]});
    for (const Operand& operand : problem_.graph.operands(task)) {
      if (operand.mode == Mode::scratch) continue;
      const Block& block = blocks_[index(operand.block)];
      start = std::max(
          start, operand.mode == Mode::read ? block.written : std::max(block.written, block.used));
    }
    const MemoryId memory = problem_.places[index(task)];
    const double alone = seconds_alone(problem_.graph, problem_.machine, memory, task);
    const double shared = info.io ? alone / 2 : seconds_in(problem_.machine, memory, info);
    const double devices = is_device(memory) ? static_cast<double>(problem_.machine.devices()) : 1;
    for (Rank& rank : own) {
      rank.started = start;
      rank.free[info.io] = start + shared / devices;
    }
    for (const Operand& operand : problem_.graph.operands(task)) {
      Block& block = blocks_[index(operand.block)];
      block.used = std::max(block.used, start);
      if (changes_contents(operand.mode)) block.written = start + alone;
    }
    return start;
  }

 private:
  struct Rank {
    double started = 0;
    std::array<double, 2> free = {};
  };
  struct Block {
    double written = 0;
    double used = 0;
  };

  const Problem& problem_;
  std::vector<Rank> ranks_;
  std::vector<Block> blocks_;
};

}  // namespace

std::vector<RankId> find_owners(const Problem& problem, std::span<const RankId> holders) {
  const TaskGraph& graph = problem.graph;
  const Machine& machine = problem.machine;
  std::vector<RankId> best;
  double least = HUGE_VAL;
  for (const Cycle grid : grids_for(machine.ranks())) {
    Copies copies(graph, holders, machine.ranks());
    std::vector<RankId> owners(graph.size());
    std::vector<double> seconds(machine.ranks());
    for (std::uint32_t n = 0; n < graph.size(); ++n) {
      const TaskId task{n};
      const RankId owner = owners[n] = owner_of(graph, task, copies.holders(), grid);
      copies.run(task, owner, [&](std::size_t operand, RankId, RankId to) {
        const BlockId block = graph.operands(task)[operand].block;
        seconds[to] += seconds_on_network(machine, graph.blocks[block].bytes);
      });
    }
    Clocks clocks(problem);
    double longest = 0;
    for (const TaskId task : problem.order)
      longest = std::max(longest, clocks.start(task, owners[index(task)]));
    longest += *std::max_element(seconds.begin(), seconds.end());
    if (longest >= least) continue;
    least = longest;
    best = std::move(owners);
  }
  return best;
}

std::vector<TaskId> interleave(const Problem& problem, std::span<const RankId> owners) {
  Clocks clocks(problem);
  std::vector<double> starts(problem.graph.size());
  for (const TaskId task : problem.order)
    starts[index(task)] = clocks.start(task, owners[index(task)]);
  std::vector<TaskId> order(problem.order.begin(), problem.order.end());
  std::stable_sort(order.begin(), order.end(),
                   [&](TaskId a, TaskId b) { return starts[index(a)] < starts[index(b)]; });
  return order;
}

}  // namespace outcore
