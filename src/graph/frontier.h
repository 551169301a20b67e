#pragma once

#include <cstdint>
#include <vector>

#include "graph/task_graph.h"

namespace outcore {

/// Infers which tasks of a phase are ready, without storing edges. Each block has a queue of its
/// accesses in program order, and admits either one writer or a run of readers at a time.
class Frontier {
 public:
  /// Tasks marked in `left_out`, by position in the phase, count as done.
  Frontier(const TaskGraph& graph, const Phase& phase, const std::vector<bool>& left_out);

  /// Starts again, and appends the tasks that wait for nothing to `ready`.
  void restart(std::vector<TaskId>& ready);
  /// Appends the tasks that were waiting only for `task` to `ready`.
  void finish(TaskId task, std::vector<TaskId>& ready);

 private:
  struct Ticket {
    std::uint32_t task : 31;  ///< Position in the phase.
    std::uint32_t writes : 1;
  };
  struct Queue {
    std::uint32_t begin = 0;
    std::uint32_t end = 0;
    std::uint32_t next = 0;
    std::uint32_t admitted = 0;
  };

  void admit(Queue& queue, std::vector<TaskId>& ready);

  const TaskGraph& graph_;
  std::uint32_t first_task_;
  std::vector<Ticket> tickets_;
  std::vector<Queue> queues_;
  std::vector<std::uint32_t> waiting_;  ///< Per task: operands not yet admitted.
  std::vector<TaskId> without_blocks_;
};

}  // namespace outcore
