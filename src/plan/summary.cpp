#include "plan/summary.h"

#include "plan/verifier.h"

namespace outcore {

Summary verify_and_summarise(const Problem& problem, const std::function<void()>& poll) {
  Summary summary;
  StepPlanner planner(problem);
  Verifier verifier(problem.graph, problem.blocks, problem.machine, problem.start);
  while (const Window* window = planner.next_window()) {
    if (poll) poll();
    verifier.check(*window);
    for (const Step& step : window->steps) {
      summary.weight += weight_of(problem, step);
      if (step.kind != StepKind::move) continue;
      const std::uint64_t bytes = problem.blocks[step.block].bytes;
      if (step.from == MemoryId::disk) summary.traffic.disk_read += bytes;
      if (step.to == MemoryId::disk) summary.traffic.disk_write += bytes;
      if (is_device(step.to)) summary.traffic.to_device += bytes;
      if (is_device(step.from)) summary.traffic.from_device += bytes;
    }
  }
  verifier.finish(planner.locations());
  for (std::size_t memory = 0; memory < problem.machine.memories.size(); ++memory) {
    summary.high_water.push_back(planner.high_water(static_cast<MemoryId>(memory)));
  }
  return summary;
}

double weight_of(const Problem& problem, const Step& step) {
  constexpr double overhead_seconds = 5e-6;
  // Most moves are hidden behind tasks, so they count for less than they take.
  constexpr double exposed_share = 0.3;
  const Machine& machine = problem.machine;
  if (step.kind == StepKind::zero) return overhead_seconds;
  if (step.kind == StepKind::move) {
    const Memory& far = machine[step.to == MemoryId::host ? step.from : step.to];
    return overhead_seconds + exposed_share *
                                  static_cast<double>(problem.blocks[step.block].bytes) /
                                  far.link_bytes_per_second;
  }
  const TaskInfo& task = problem.graph[step.task];
  const Memory& place = machine[step.to];
  return overhead_seconds + task.work / (task.io ? machine[MemoryId::disk].link_bytes_per_second
                                                 : place.flops_per_worker * place.workers);
}

std::uint64_t planning_bytes(std::uint64_t tasks, std::uint64_t operands, std::uint64_t blocks,
                             std::uint64_t memories) {
  // The peak is in the order pass. Per task: its record, place, position in three orders, rank,
  // anchor and count of waits. Per operand: its record, ticket and next use. Per block and memory:
  // a node in each tree of the address space, the window builder and the verifier.
  return tasks * (sizeof(TaskInfo) + 1 + 3 * sizeof(TaskId) + 12 + 8 + 4 + 3) +
         operands * (sizeof(Operand) + 4 + 4) + blocks * (128 + 256 * memories);
}

}  // namespace outcore
