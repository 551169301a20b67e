#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "outcore/runtime.h"
#include "plan/residency.h"

namespace outcore {

/// The totals of a whole plan. Its times are the simulator's.
struct Summary {
  Traffic traffic;                        ///< Of the moves. I/O tasks declare their own.
  std::vector<std::uint64_t> high_water;  ///< Per memory.
  double weight = 0;                      ///< The sum of `weight_of` over all steps.
  double seconds = 0;
  double stall_seconds = 0;
  double transfer_seconds = 0;
  double longest_step = 0;

  /// What plans are compared by. Transfers count a little even where they are hidden: disks and
  /// links are shared, and are often slower than when they were measured. So does a long step: the
  /// simulator's workers end together more neatly than real ones.
  double score() const { return seconds + 0.4 * transfer_seconds + 0.3 * longest_step; }
};

/// Is shown each window after it has run, or has been simulated. It may throw to give up.
using Watcher = std::function<void(const Window&, std::span<const Timing>)>;

/// Plans every window, simulates it and adds it up, keeping none.
Summary summarise(const Problem& problem, const Watcher& watcher = {});
/// Also passes each window to the verifier, and then to `take`, which may throw to give up.
using WindowTaker = std::function<void(const Window&, const StepPlanner&)>;
Summary verify_and_summarise(const Problem& problem, const WindowTaker& take = {});

class Simulator;
/// Adds a window that has been simulated.
void add_window(const Problem& problem, const Window& window, const Simulator& simulator,
                Summary& summary);

/// Where the blocks would be after a few passes that began with the swept ones on the disk.
std::vector<Location> start_of_a_later_pass(Problem problem);

/// Adds the bytes of a move or a send to the count for its link.
void count_move(const Problem& problem, const Step& step, Traffic& traffic);

/// The most memory that a graph and all passes over it take, apart from its window and kernels.
std::uint64_t planning_bytes(std::uint64_t tasks, std::uint64_t operands, std::uint64_t blocks,
                             std::uint64_t memories);

/// The most memory for each of `Window::entries` in the planner, the verifier, and the simulator or
/// the executor together.
constexpr std::uint64_t bytes_per_window_entry = 40;

}  // namespace outcore
