#include "plan/summary.h"

#include <algorithm>

#include "plan/order.h"
#include "plan/simulator.h"
#include "plan/verifier.h"

namespace outcore {
namespace {

Summary walk(const Problem& problem, Verifier* verifier, const Watcher& watcher,
             const WindowTaker& take) {
  Summary summary;
  StepPlanner planner(problem);
  Simulator simulator(problem);
  while (const Window* window = planner.next_window()) {
    if (verifier != nullptr) verifier->check(*window);
    simulator.run(*window);
    if (watcher) watcher(*window, simulator.timings());
    if (take) take(*window, planner);
    add_window(problem, *window, simulator, summary);
  }
  if (verifier != nullptr) verifier->finish(planner.locations());
  for (std::size_t memory = 0; memory < problem.machine.memories.size(); ++memory) {
    summary.high_water.push_back(planner.high_water(static_cast<MemoryId>(memory)));
  }
  summary.seconds = simulator.now();
  summary.stall_seconds = simulator.stall_seconds();
  summary.transfer_seconds = simulator.transfer_seconds();
  return summary;
}

}  // namespace

Summary summarise(const Problem& problem, const Watcher& watcher) {
  return walk(problem, nullptr, watcher, {});
}

Summary verify_and_summarise(const Problem& problem, const WindowTaker& take) {
  Verifier verifier(problem.graph, problem.blocks, problem.machine, problem.start);
  return walk(problem, &verifier, {}, take);
}

void add_window(const Problem& problem, const Window& window, const Simulator& simulator,
                Summary& summary) {
  for (std::size_t n = 0; n < window.steps.size(); ++n) {
    const Step& step = window.steps[n];
    summary.weight += weight_of(problem, step);
    count_move(problem, step, summary.traffic);
    if (lane_of(problem.graph, step) == LaneId::network) continue;
    const Timing& timing = simulator.timings()[n];
    summary.longest_step = std::max(summary.longest_step, timing.end - timing.begin);
  }
}

std::vector<Location> start_of_a_later_pass(Problem problem) {
  std::vector<Location> start;
  std::uint64_t address = 0;
  for (std::uint32_t n = 0; n < problem.graph.blocks.size(); ++n) {
    const BlockId block{n};
    if (!problem.blocks.array_of(block).is_swept()) continue;
    start.push_back({block, MemoryId::disk, address});
    address += problem.blocks[block].bytes;
  }
  problem.is_loop = true;
  for (int pass = 0; pass < 2; ++pass) {
    problem.start = start;
    StepPlanner planner(problem);
    while (planner.next_window() != nullptr) {
    }
    start = planner.locations();
  }
  return start;
}

void count_move(const Problem& problem, const Step& step, Traffic& traffic) {
  if (step.kind == StepKind::launch && problem.graph[step.task].role == Role::send) {
    const BlockId block = problem.graph.operands(step.task)[0].block;
    traffic.between_ranks += problem.blocks.content_bytes(block);
  }
  if (step.kind == StepKind::repeat) {
    traffic.disk_read +=
        static_cast<std::uint64_t>(problem.graph.repeat_of(step.task, step.block).work.read);
  }
  if (step.kind != StepKind::move) return;
  std::uint64_t& count = step.from == MemoryId::disk   ? traffic.disk_read
                         : step.to == MemoryId::disk   ? traffic.disk_write
                         : step.from == MemoryId::host ? traffic.to_device
                         : step.to == MemoryId::host   ? traffic.from_device
                                                       : traffic.between_devices;
  count += problem.blocks[step.block].bytes;
}

std::uint64_t planning_bytes(std::uint64_t tasks, std::uint64_t operands, std::uint64_t blocks,
                             std::uint64_t memories) {
  // The peak is in the order pass. Per task: its record, first operand, two places, position in
  // three orders, rank, anchor and count of waits. Per operand: its record, ticket and next use.
  // Per block and memory: a node in each tree of the address space, the window builder and the
  // verifier. Per block: its record, and its checksum on scratch.
  const std::uint64_t finalists = std::min(tasks, most_tasks_for_finals) * 2 * most_finalists;
  return tasks * (sizeof(TaskInfo) + 4 + 2 + 3 * sizeof(TaskId) + 12 + 8 + 4 + 3) +
         finalists * sizeof(TaskId) + operands * (sizeof(Operand) + 4 + 4) +
         blocks * (176 + 256 * memories);
}

}  // namespace outcore
