/// Pass 2: the order of the tasks, which is where traffic is won.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "graph/task_graph.h"
#include "machine/machine.h"

namespace outcore {

/// How far ahead of the tasks a memory is filled, in bytes: enough that every worker has a task
/// and every link a transfer. The order pass leaves this much of the memory unused.
std::uint64_t prefetch_bytes(const BlockTable& blocks, const Memory& memory);

/// Orders each phase in turn. One that fits in memory is ordered to keep the workers busy. For any
/// other, a few orders are tried and the one that keeps the links busy for the least time is kept.
/// `poll` is called between trials, and may throw to give up.
std::vector<TaskId> order_tasks(const TaskGraph& graph, const Machine& machine,
                                const std::function<void()>& poll = {});

}  // namespace outcore
