#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "plan/residency.h"

namespace outcore {

enum class StepState : std::uint8_t { waiting, started, finished };

/// Where blocks are after `window` was cut short, given where they were `before` it. A block that
/// no task changes, and that is not discarded, always keeps a valid copy: its space is reused only
/// once it has been saved. The copies of other blocks may be of any version.
std::vector<Location> salvage(const Problem& problem, std::span<const Location> before,
                              const Window& window, std::span<const StepState> states);

}  // namespace outcore
