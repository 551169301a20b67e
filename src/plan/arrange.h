/// Chooses the places and the order by simulating a few of each.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "plan/summary.h"

namespace outcore {

struct Arrangement {
  std::vector<MemoryId> places;
  std::vector<TaskId> order;
  RepeatRule repeats = RepeatRule::cheap;

  /// `problem`, with these choices.
  Problem applied_to(const Problem& problem) const;
};

/// The search is given about 0.5% of the time that the graph will run for, within fixed bounds.
/// That is counted in tasks and never by a clock, so the same problem always gets the same plan.
enum class Effort : std::uint8_t {
  full,
  glance,  ///< Enough to compare one graph with another.
};

/// `problem` has no order or places yet. `poll` is called between trials, and may throw.
Arrangement arrange(const Problem& problem, Effort effort, const std::function<void()>& poll = {});

/// About how long it takes to count a graph without storing it.
double counting_seconds(std::uint64_t operands);
/// About how long it takes to record, arrange and verify a graph.
double planning_seconds(const TaskGraph& graph);

}  // namespace outcore
