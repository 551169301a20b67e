/// Which rank runs each task.
#pragma once

#include "plan/cluster/copies.h"
#include "plan/residency.h"

namespace outcore {

/// For each task, a rank or `everyone`. A task with a position goes by that. Tiles that change are
/// dealt cyclically over a grid of ranks, in whichever shape ends soonest, with its messages. All
/// other tasks go where their anchor is.
std::vector<RankId> find_owners(const Problem& problem, std::span<const RankId> holders);

/// `problem.order`, sorted by when each task will start. Each rank keeps the order of its own, so
/// tasks that are near each other in the result run at about the same time.
std::vector<TaskId> interleave(const Problem& problem, std::span<const RankId> owners);

}  // namespace outcore
