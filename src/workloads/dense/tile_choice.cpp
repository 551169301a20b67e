#include "workloads/dense/tile_choice.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>
#include <utility>

#include "outcore/error.h"

namespace outcore::dense {
namespace {

/// The widest still has fewer elements than a 32-bit BLAS can count.
constexpr std::array<Index, 18> widths{32768, 16384, 8192, 4096, 3072, 2048, 1536, 1024, 768,
                                       512,   384,   256,  192,  128,  96,   64,   48,   32};
constexpr double most_tasks = 2e7;
/// Counting more than this for each width would make a refusal slow.
constexpr double most_tasks_to_compare = 4e6;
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

/// As shares of the time of the arithmetic: packing costs about `packing / width`, and the moves
/// that cannot be hidden about `moving / reach`. Rough figures, from 2 cores and a 1 GB/s disk.
constexpr double packing = 30;
constexpr double moving = 300;

/// Lower is better. Of tiles that do not fit, the best asks for one budget to grow, by the least.
auto badness(const Runtime& runtime, const TileProblem& problem, Index width,
             const TileChoice& choice) {
  const Needs& needs = choice.needs;
  const bool fits_host = needs.least_memory <= runtime.budget();
  const bool too_wide = needs.fits && width > problem.preferred_width;
  auto cost = static_cast<double>(fits_host ? needs.least_device_memory : needs.least_memory);
  if (needs.fits) {
    const double reach = std::min(problem.reach(choice.tile, static_cast<double>(needs.task_room)),
                                  static_cast<double>(problem.longest_side + 1));
    cost = static_cast<double>(width);
    if (!too_wide) cost = packing / cost + moving / reach;
  }
  return std::tuple(!needs.fits, !fits_host, !needs.fits_devices, too_wide, cost);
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
  std::tuple<bool, bool, bool, bool, double> best_badness;
  auto least = static_cast<std::uint64_t>(-1);
  Index previous = 0;
  bool settled = false;
  for (const Index candidate : widths) {
    const Index width = std::min(candidate, longest);
    if (width == std::exchange(previous, width)) continue;
    const Extent tile = problem.shape(width);
    const double tasks = problem.tasks(tile);
    if (tasks > most_tasks && !best) refuse_size(problem, tile);
    // Narrower tiles make more tasks. With a plan larger than the least budget so far, they cannot
    // lower that, and are worth counting only if they might be faster.
    const auto worth = static_cast<double>(settled ? least : std::max(least, runtime.budget()));
    if (best && (tasks > most_tasks_to_compare || tasks * bytes_per_task > worth)) break;

    const TileChoice choice = measure(runtime, problem, tile);
    if (choice.needs.fits_devices) least = std::min(least, choice.least_memory);
    const auto its_badness = badness(runtime, problem, width, choice);
    settled =
        choice.needs.fits && width <= problem.preferred_width && best && its_badness > best_badness;
    if (best && its_badness >= best_badness) continue;
    best = choice;
    best_badness = its_badness;
  }
  if (best->needs.fits) best->least_memory = least;
  return *best;
}

double square_reach(Extent tile, double tiles_of_room) {
  // A fifth of the room is for prefetch, and the box has a row of operands on two sides.
  const double side = std::floor(std::sqrt(0.8 * tiles_of_room + 1)) - 1;
  return static_cast<double>(tile.cols) * std::max(side, 0.5);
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
