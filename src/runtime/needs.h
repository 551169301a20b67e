/// Whether a graph would fit and how long it would take, for choosing among graphs before any work.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "outcore/graph.h"

namespace outcore {

/// What a graph asks of the budgets.
struct Needs {
  std::uint64_t least_memory = 0;
  std::uint64_t least_device_memory = 0;
  bool fits_devices = true;
  bool fits = false;            ///< Whether all the runtime's budgets suffice. If they do:
  std::uint64_t host_room = 0;  ///< the host memory left for blocks,
  std::uint64_t task_room = 0;  ///< and the room in the smallest memory that runs tasks.
  int task_memories = 0;        ///< How many such memories all ranks have,
  int task_workers = 0;         ///< and how many tasks run at once in each.
  std::uint64_t tasks = 0;      ///< In the graph, whether or not it fits.
};

/// What the simulator expects of a graph.
struct Forecast {
  double seconds = 0;        ///< With its planning.
  double stall_seconds = 0;  ///< How long the average worker would have no task.
  /// What to compare graphs by: the time, and a little for the traffic even where it is hidden.
  double score = 0;
};

/// Counts the graph that `build` records, without storing it. By default, one with no tasks.
Needs needs_of(Runtime& runtime, const std::function<void(Graph&)>& build = {});

/// The same for a graph that has been recorded. It ends the recording.
Needs needs_of(Graph& graph);

/// The counts of a graph that is not recorded. They are estimates, and may be far beyond any
/// budget.
struct GraphSize {
  double tasks = 0;
  double operands = 0;  ///< The blocks that the tasks name, each as often as it is named.
  double blocks = 0;
};

/// About what such a graph, its kernels and its plan add to the least budget, with this runtime's
/// ranks, devices and checkpoints. It is plain arithmetic, so a search may ask often.
std::uint64_t plan_bytes(Runtime& runtime, const GraphSize& size);

/// Plans the graph that `build` records, quickly and as if no block held data, and simulates it.
/// Throws `BudgetError` if it does not fit.
Forecast forecast_of(Runtime& runtime, const std::function<void(Graph&)>& build);

/// Unless `needs` fit, throws the `BudgetError` that says what they lack, with `advice` at its end.
void require_budget(Runtime& runtime, const Needs& needs, std::string_view advice = {});

/// Throws if blocks of `bytes` in all cannot be held at once by the memories and the scratch disk.
/// A run makes the exact check; this one saves planning what is hopeless.
void require_room(Runtime& runtime, double bytes);

}  // namespace outcore
