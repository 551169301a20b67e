/// Pass 1: which processor runs each task.
#pragma once

#include <optional>
#include <vector>

#include "graph/task_graph.h"
#include "machine/machine.h"

namespace outcore {

/// The block that a task is placed and grouped by: the first that it changes, unless it reads from
/// an array of far larger tiles. A matrix-vector product thus follows the matrix.
std::optional<BlockId> anchor_of(const TaskGraph& graph, TaskId task);

/// The memory in which each task runs. Devices own the tile columns of each array in turn, and run
/// the tasks anchored there; tasks with no device kernel stay on the host.
std::vector<MemoryId> place_tasks(const TaskGraph& graph, const Machine& machine);

}  // namespace outcore
