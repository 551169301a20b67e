#include "plan/place.h"

namespace outcore {

std::optional<BlockId> anchor_of(const TaskGraph& graph, TaskId task) {
  constexpr std::uint64_t preference_for_changed = 4;
  std::optional<BlockId> anchor;
  std::uint64_t best = 0;
  bool seen_changed = false;
  for (const Operand& operand : graph.operands(task)) {
    const bool changed = changes_contents(operand.mode);
    if (operand.mode == Mode::scratch || (changed && seen_changed)) continue;
    seen_changed |= changed;
    // A full tile's size, so that tasks on ragged edges are anchored like their neighbours.
    const std::uint64_t weight = graph.blocks.array_of(operand.block).bytes_of(0, 0) *
                                 (changed ? preference_for_changed : 1);
    if (weight > best || (changed && weight == best)) {
      best = weight;
      anchor = operand.block;
    }
  }
  return anchor;
}

std::vector<MemoryId> place_tasks(const TaskGraph& graph, const Machine& machine) {
  std::vector<MemoryId> places(graph.size(), MemoryId::host);
  if (machine.devices() == 0) return places;
  for (std::uint32_t task = 0; task < graph.size(); ++task) {
    if (!graph[TaskId{task}].runs_on_device) continue;
    std::size_t turn = 0;
    if (const auto anchor = anchor_of(graph, TaskId{task})) {
      const BlockInfo& block = graph.blocks[*anchor];
      const Extent grid = graph.blocks.array_of(*anchor).tiling.grid();
      turn = grid.cols > 1 ? block.col : grid.rows > 1 ? block.row : block.array;
    }
    places[task] = Machine::device(turn % machine.devices());
  }
  return places;
}

}  // namespace outcore
