#pragma once

#include <cstdint>
#include <span>

#include "plan/liveness.h"

namespace outcore {

/// The bytes that `order` moves in and out of one memory that starts empty and always evicts the
/// block used farthest ahead (Belady's rule). It ignores addresses, so it is quick enough to
/// compare orders by.
std::uint64_t estimate_traffic(const TaskGraph& graph, std::span<const TaskId> order,
                               const Liveness& liveness, std::uint64_t capacity);

}  // namespace outcore
