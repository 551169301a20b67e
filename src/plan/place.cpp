#include "plan/place.h"

#include <algorithm>
#include <limits>

#include "plan/costs.h"

namespace outcore {
namespace {

/// Numbers the parts of all arrays. The tasks with no anchor are dealt into parts that follow.
class Parts {
 public:
  static constexpr std::size_t for_unanchored = 256;

  Parts(const TaskGraph& graph, Grain grain) : graph_(graph), grain_(grain), first_{0} {
    for (const ArrayShape& array : graph.blocks.arrays()) {
      const Extent grid = array.tiling.grid();
      first_.push_back(first_.back() +
                       (array.blocks() == 0 ? 0 : within(grid, grid.rows - 1, grid.cols - 1) + 1));
    }
    first_.push_back(first_.back() + for_unanchored);
  }

  /// Where each array's parts begin, and then the end.
  const std::vector<std::size_t>& bounds() const { return first_; }

  std::size_t of(TaskId task) const {
    const auto anchor = anchor_of(graph_, task);
    if (!anchor) return first_.back() - 1 - index(task) % for_unanchored;
    const BlockInfo& block = graph_.blocks[*anchor];
    return first_[block.array] +
           within(graph_.blocks.array_of(*anchor).tiling.grid(), block.row, block.col);
  }

 private:
  std::size_t within(Extent grid, Index row, Index col) const {
    const bool by_tile = grain_ == Grain::tiles || grid.rows == 1 || grid.cols == 1;
    return static_cast<std::size_t>(by_tile                 ? col * grid.rows + row
                                    : grain_ == Grain::rows ? row
                                                            : col);
  }

  const TaskGraph& graph_;
  Grain grain_;
  std::vector<std::size_t> first_;
};

/// `seconds` holds what each part takes on each of `processors`. Returns each part's owner.
std::vector<std::size_t> deal(const Parts& parts, const std::vector<float>& seconds,
                              std::size_t processors) {
  const std::vector<std::size_t>& bounds = parts.bounds();
  std::vector<std::size_t> owners(bounds.back());
  std::vector<double> of_small_arrays(processors);
  for (std::size_t array = 0; array + 1 < bounds.size(); ++array) {
    // A large array is balanced on its own, since it may be the only one at work in its phase.
    std::vector<double> of_this(processors);
    const bool large = bounds[array + 1] - bounds[array] >= processors;
    std::vector<double>& loads = large ? of_this : of_small_arrays;
    for (std::size_t part = bounds[array + 1]; part-- > bounds[array];) {
      const auto end_on = [&](std::size_t p) { return loads[p] + seconds[part * processors + p]; };
      std::size_t& owner = owners[part];
      for (std::size_t p = 1; p < processors; ++p) owner = end_on(p) < end_on(owner) ? p : owner;
      loads[owner] = end_on(owner);
    }
  }
  return owners;
}

/// The devices take stretches of the positions, as long as their memories are fast.
MemoryId device_at(const Machine& machine, std::uint16_t position) {
  double left = 0;
  for (const Gpu& gpu : machine.hardware.gpus) left += gpu.processor.memory_rate;
  left *= (position + 0.5) / 0x1p16;
  std::size_t device = 0;
  while ((left -= machine.hardware.gpus[device].processor.memory_rate) > 0) ++device;
  return Machine::device(device);
}

}  // namespace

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
    const std::uint64_t weight = graph.blocks.array_of(operand.block).largest_bytes() *
                                 (changed ? preference_for_changed : 1);
    if (weight > best || (changed && weight == best)) {
      best = weight;
      anchor = operand.block;
    }
  }
  return anchor;
}

std::vector<MemoryId> place_tasks(const TaskGraph& graph, const Machine& machine, Dealing dealing) {
  std::vector<MemoryId> places(graph.size(), MemoryId::host);
  if (machine.devices() == 0) return places;
  std::vector<MemoryId> processors;
  for (std::size_t n = 0; n < machine.devices(); ++n) processors.push_back(Machine::device(n));
  if (dealing.with_host) processors.push_back(MemoryId::host);
  const auto can_run = [&](TaskId task, MemoryId memory) {
    if (is_device(memory)) return true;
    std::uint64_t bytes = 0;
    for (const Operand& operand : graph.operands(task)) bytes += graph.blocks[operand.block].bytes;
    return graph[task].runs_on_host && bytes <= machine[memory].capacity;
  };

  const Parts parts(graph, dealing.grain);
  std::vector<float> seconds(parts.bounds().back() * processors.size());
  for (std::uint32_t n = 0; n < graph.size(); ++n) {
    const TaskId task{n};
    if (!graph[task].runs_on_device || graph[task].position) continue;
    float* of_part = &seconds[parts.of(task) * processors.size()];
    for (const MemoryId memory : processors) {
      *of_part++ += can_run(task, memory)
                        ? static_cast<float>(seconds_in(machine, memory, graph[task]))
                        : std::numeric_limits<float>::infinity();
    }
  }
  const std::vector<std::size_t> owners = deal(parts, seconds, processors.size());
  for (std::uint32_t n = 0; n < graph.size(); ++n) {
    const TaskInfo& task = graph[TaskId{n}];
    if (!task.runs_on_device) continue;
    places[n] = task.position ? device_at(machine, *task.position)
                              : processors[owners[parts.of(TaskId{n})]];
  }
  return places;
}

}  // namespace outcore
