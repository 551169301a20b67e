#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "outcore/runtime.h"
#include "plan/residency.h"

namespace outcore {

/// The totals of a whole plan.
struct Summary {
  Traffic traffic;                        ///< Of the moves. I/O tasks declare their own.
  std::vector<std::uint64_t> high_water;  ///< Per memory.
  double weight = 0;                      ///< The sum of `weight_of` over all steps.
};

/// Plans every window, verifies it and adds it up, keeping none. `poll` is called between windows.
Summary verify_and_summarise(const Problem& problem, const std::function<void()>& poll = {});

/// A step's share of the progress bar: its seconds at the machine's nominal speeds.
double weight_of(const Problem& problem, const Step& step);

/// The most memory that a graph and all passes over it take, apart from its window and kernels.
std::uint64_t planning_bytes(std::uint64_t tasks, std::uint64_t operands, std::uint64_t blocks,
                             std::uint64_t memories);

/// The most memory for each of `Window::entries` in the planner, verifier and executor together.
constexpr std::uint64_t bytes_per_window_entry = 32;

}  // namespace outcore
