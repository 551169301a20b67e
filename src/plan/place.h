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

/// The parts of an array that are dealt out whole.
enum class Grain : std::uint8_t { columns, rows, tiles };

struct Dealing {
  Grain grain = Grain::columns;
  bool with_host = false;  ///< The host's workers get a share too.
};

/// The memory in which each task runs: that of the processor which owns its anchor, or the host's
/// if it has no device kernel. A task with a position goes by that instead.
///
/// Parts are dealt from the last to the first, each to the processor that would then finish
/// soonest. So faster processors get more, and every trailing part of an array is balanced too, as
/// a factorisation needs (Beaumont, Boudet, Petitet, Rastello and Robert, IEEE Trans. Comput. 50,
/// 2001).
std::vector<MemoryId> place_tasks(const TaskGraph& graph, const Machine& machine,
                                  Dealing dealing = {});

}  // namespace outcore
