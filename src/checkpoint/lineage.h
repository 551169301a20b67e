/// Names for the contents that blocks take on. A name follows from the tasks that led to it, and
/// from no order, place or budget. So a checkpoint is just a set of named contents.
#pragma once

#include <span>
#include <vector>

#include "graph/task_graph.h"

namespace outcore {

using Version = std::uint64_t;
constexpr Version all_zeros = 0;
/// What tasks for the host leave. They run again, so it is never stored.
constexpr Version unnamed = 1;
constexpr bool is_named(Version version) { return version > unnamed; }
/// Odd ones are not: they were only loaded from a file, and end with their graph.
constexpr bool is_worth_storing(Version version) { return is_named(version) && version % 2 == 0; }

/// The inputs of tasks that act outside the blocks are logged: in one log for the host program, and
/// one for each output, by its number from 1.
using LogId = std::uint32_t;
constexpr LogId host_log = 0;
constexpr LogId no_log = UINT32_MAX;

struct Lineage {
  struct Change {
    Version before;
    Version after;
  };
  struct Duty {
    /// A name for having run, where no other task or graph uses what it leaves: a check, say.
    Version mark = all_zeros;
    LogId log = no_log;
  };

  std::vector<Version> start;  ///< Per block.
  std::vector<Version> end;
  std::vector<Change> operands;
  std::vector<Duty> tasks;

  std::span<const Change> of(const TaskGraph& graph, TaskId task) const {
    return std::span(operands).subspan(graph.first_operand(task), graph.operands(task).size());
  }
};

/// `pass` counts the runs of graphs. `outputs` lists the tasks that write to one.
Lineage trace_lineage(const TaskGraph& graph, std::uint64_t pass, std::vector<Version> start,
                      std::span<const std::pair<TaskId, LogId>> outputs);

/// That of one rank's share of `whole`. It has no `end`.
Lineage lineage_of_share(const TaskGraph& whole, const Lineage& lineage, const TaskGraph& share,
                         std::span<const TaskId> origins);

}  // namespace outcore
