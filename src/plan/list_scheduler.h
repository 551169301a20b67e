#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/frontier.h"
#include "graph/task_graph.h"

namespace outcore {

/// A task's claim to go next. Lower is sooner; ties go to the program's order.
struct Priority {
  std::uint32_t group = 0;
  std::uint32_t major = 0;
  std::uint32_t minor = 0;
};

/// Turns priorities into an order of one phase that respects its dependencies.
///
/// It stays in a group while that has ready tasks, then moves to the ready group whose last task is
/// earliest in the program. I/O tasks ignore their priorities: one that only produces blocks comes
/// just before their first use, and any other as soon as it is ready.
class ListScheduler {
 public:
  ListScheduler(const TaskGraph& graph, const Phase& phase);

  /// `priorities` has an entry for each task of the phase.
  std::vector<TaskId> order(std::span<const Priority> priorities);

 private:
  /// Appends `task`, after the sources that it needs and that have not been appended yet.
  void append(TaskId task, std::vector<bool>& pending, std::vector<TaskId>& order) const;

  const TaskGraph& graph_;
  const Phase& phase_;
  std::vector<std::uint32_t> source_of_;  ///< Per block: a position in the phase, or none.
  std::vector<bool> is_source_;
  Frontier frontier_;
  bool has_sources_;
  std::vector<bool> is_io_;
};

}  // namespace outcore
