/// Turns a graph into one for each rank, in which sends and receives are tasks. Each of those is
/// then planned as any other graph is.
#pragma once

#include "plan/arrange.h"
#include "plan/cluster/copies.h"

namespace outcore {

/// A rank's tasks, in the order in which it takes them. At its end it drops the blocks that others
/// hold.
struct Share {
  TaskGraph graph;
  Arrangement arrangement;
  /// For each task, the one in the whole graph. For a message, the one that wants the block.
  std::vector<TaskId> origins;
};

/// All shares are cut from one serial order, in which a send and its receive stand together. So the
/// first step that is left in that order can always run, and ranks cannot wait for each other in a
/// circle.
struct Division {
  std::vector<Share> shares;
  std::vector<RankId> holders;  ///< Afterwards.
  std::uint64_t fingerprint = 0;
};

/// `holders` says where each of the graph's blocks is. `problem` has no order or places yet.
Division divide(const Problem& problem, std::span<const RankId> holders, Effort effort,
                const std::function<void()>& poll = {});

/// Shares no logic with `divide`. It runs the shares against each other, and throws `InvalidPlan`
/// unless all come to their end, each task runs once or on every rank and sees the program's
/// version of each block, and each block that is kept lies with its holder.
void verify(const TaskGraph& graph, std::span<const RankId> holders, const Division& division);

/// Plans all shares, from empty memories or as a `later_pass`, and simulates them together. Traffic
/// is summed, and the other figures are the worst rank's. `poll` may throw.
Summary summarise(const Division& division, const Machine& machine, std::size_t window_entries,
                  bool later_pass, const std::function<void()>& poll = {});

}  // namespace outcore
