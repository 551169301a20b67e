#include "workloads/dense/tile_choice.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "outcore/error.h"

namespace outcore::dense {
namespace {

/// The widest still has fewer elements than a 32-bit BLAS can count.
constexpr std::array<Index, 18> widths{32768, 16384, 8192, 4096, 3072, 2048, 1536, 1024, 768,
                                       512,   384,   256,  192,  128,  96,   64,   48,   32};
constexpr double most_tasks = 5e7;
/// Less than any task takes to plan.
constexpr double bytes_per_task = 100;

[[noreturn]] void refuse_size(const TileProblem& problem, Extent tile) {
  throw Error(ErrorKind::bad_input,
              fmt::format("{}: too large for tiles of {} x {}: that makes {:.1e} tasks, and the "
                          "limit is {:.0e}",
                          problem.subject, tile.rows, tile.cols, problem.tasks(tile), most_tasks));
}

TileChoice measure(Runtime& runtime, const TileProblem& problem, Extent tile) {
  const Needs needs = Graph::measure(runtime, [&](Graph& graph) { problem.record(graph, tile); });
  return {tile, needs, needs.least_memory};
}

/// Lower is better. Of tiles that do not fit, the best asks for one budget to grow, by the least.
auto shortfall(const Runtime& runtime, const Needs& needs) {
  const bool fits_host = needs.least_memory <= runtime.budget();
  return std::tuple(!needs.fits, !fits_host, !needs.fits_devices,
                    fits_host ? needs.least_device_memory : needs.least_memory);
}

}  // namespace

TileChoice choose_tile(Runtime& runtime, const TileProblem& problem, std::optional<Index> pinned) {
  const Index longest = std::max<Index>(problem.longest_side, 1);
  if (pinned) {
    const Index side = std::min(*pinned, longest);
    if (side < 1 || side > widths.front()) {
      throw Error(ErrorKind::bad_input, fmt::format("a tile of {} is out of range: use 1 to {}",
                                                    *pinned, widths.front()));
    }
    if (problem.tasks({side, side}) > most_tasks) refuse_size(problem, {side, side});
    return measure(runtime, problem, {side, side});
  }

  std::optional<TileChoice> best;
  double best_comfort = 0;
  auto least = static_cast<std::uint64_t>(-1);
  Index previous = 0;
  for (const Index candidate : widths) {
    const Index width = std::min(candidate, longest);
    if (width == std::exchange(previous, width)) continue;
    const Extent tile = problem.shape(width);
    const double tasks = problem.tasks(tile);
    if (tasks > most_tasks && !best) refuse_size(problem, tile);
    // Narrower tiles only make more tasks. Stop when their plan alone is larger than it is worth.
    const auto worth =
        static_cast<double>(best_comfort < 1 ? std::max(least, runtime.budget()) : least);
    if (tasks > most_tasks || tasks * bytes_per_task > worth) break;

    const TileChoice choice = measure(runtime, problem, tile);
    if (choice.needs.fits_devices) least = std::min(least, choice.least_memory);
    const double comfort = static_cast<double>(choice.needs.task_room) /
                           problem.comfortable_bytes(tile) *
                           (width > problem.preferred_width ? 1e-30 : 1);
    const bool better = choice.needs.fits ? best_comfort < 1 && comfort > best_comfort
                                          : !best || shortfall(runtime, choice.needs) <
                                                         shortfall(runtime, best->needs);
    if (!better) continue;
    best = choice;
    best_comfort = comfort;
  }
  if (best->needs.fits) best->least_memory = least;
  return *best;
}

Index preferred_width(const Runtime& runtime, double volume) {
  const bool gpus = runtime.gpus() > 0;
  const double workers = gpus ? 2.0 * runtime.gpus() : runtime.threads();
  // Each worker should get a few hundred tasks, but no problem more than about a million.
  const double for_workers = std::cbrt(volume / (250 * workers));
  const double for_planner = std::cbrt(volume / 1e6);
  const double width =
      gpus ? std::clamp(for_workers, 1024.0, 4096.0) : std::clamp(for_workers, 256.0, 1024.0);
  return static_cast<Index>(std::max(width, 1.5 * for_planner));
}

}  // namespace outcore::dense
