#include "workloads/common/tile_choice.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>
#include <vector>

#include "outcore/error.h"
#include "outcore/tile_choice.h"
#include "runtime/needs.h"
#include "runtime/tasks.h"
#include "support/units.h"

namespace outcore::workload {
namespace {

/// The widest still has fewer elements than a 32-bit BLAS can count.
constexpr std::array<Index, 21> widths{32768, 16384, 8192, 6144, 4096, 3072, 2048,
                                       1536,  1024,  768,  640,  512,  384,  320,
                                       256,   192,   128,  96,   64,   48,   32};
constexpr Index small_side = 128;
constexpr double most_tasks = 2e7;
/// Counting more than this for each width would make a refusal slow.
constexpr double most_tasks_to_count = 4e6;

[[noreturn]] void refuse_size(const TileProblem& problem, Extent tile) {
  throw Error(ErrorKind::bad_input,
              fmt::format("{}: too large for tiles of {} x {}: that makes {:.1e} tasks, and the "
                          "limit is {:.0e}",
                          problem.subject, tile.rows, tile.cols, problem.tasks(tile), most_tasks));
}

/// The widest first.
std::vector<Extent> tiles_for(const TileProblem& problem) {
  std::vector<Extent> tiles;
  for (const Index width : widths) {
    const Extent tile = problem.shape(std::clamp<Index>(problem.longest_side, 1, width));
    if (tiles.empty() || tiles.back() != tile) tiles.push_back(tile);
  }
  return tiles;
}

TileChoice measure(Runtime& runtime, const TileProblem& problem, Extent tile) {
  const Needs needs = needs_of(runtime, [&](Graph& graph) { problem.record(graph, {tile, {}}); });
  return {tile, needs, needs.least_memory, needs.least_device_memory};
}

/// Of tiles that do not fit, the nearest asks for one budget to grow, by the least.
auto shortfall(const Runtime& runtime, const Needs& needs) {
  const bool fits_host = needs.least_memory <= runtime.budget();
  return std::tuple(!fits_host, !needs.fits_devices,
                    fits_host ? needs.least_device_memory : needs.least_memory);
}

/// Whether a forecast with so many tasks may win back its own time. The last one differed from the
/// best before it by `last_change`, which is small where the curve has become flat.
bool is_worth_a_forecast(double tasks, const Forecast& best, double last_change) {
  constexpr double seconds_per_task = 4e-6;
  constexpr double unnoticed_seconds = 0.01;
  const double bearable_seconds =
      std::isfinite(best.seconds) ? std::max(5.0, best.seconds / 50) : 5;
  double to_gain = 0.004 * best.seconds + 0.06 * best.stall_seconds;
  // Where workers wait much, two equal times may be the two sides of a bump.
  if (best.stall_seconds < best.seconds / 8) to_gain = std::min(to_gain, last_change);
  return tasks * seconds_per_task <= std::clamp(to_gain, unnoticed_seconds, bearable_seconds);
}

}  // namespace

TileChoice widest_tile(Runtime& runtime, const TileProblem& problem, std::optional<Index> pinned) {
  if (pinned) {
    const Index side = std::min(*pinned, std::max<Index>(problem.longest_side, 1));
    if (side < 1 || side > widths.front()) {
      throw Error(ErrorKind::bad_input, fmt::format("a tile of {} is out of range: use 1 to {}",
                                                    *pinned, widths.front()));
    }
    if (problem.tasks({side, side}) > most_tasks) refuse_size(problem, {side, side});
    return measure(runtime, problem, {side, side});
  }

  std::optional<TileChoice> best;
  auto least = static_cast<std::uint64_t>(-1);
  auto least_on_device = least;
  const std::uint64_t of_no_tasks = needs_of(runtime).least_memory;
  for (const Extent tile : tiles_for(problem)) {
    const double tasks = problem.tasks(tile);
    if (tasks > most_tasks && !best) refuse_size(problem, tile);
    // Narrower tiles make more tasks. With a plan larger than the least budget so far, they cannot
    // lower that.
    const bool fitted = best && best->needs.fits;
    const std::uint64_t worth = fitted ? least : std::max(least, runtime.budget());
    if (best && (tasks > most_tasks_to_count ||
                 of_no_tasks + plan_bytes(runtime, {.tasks = tasks}) > worth))
      break;

    const TileChoice choice = measure(runtime, problem, tile);
    // Trying narrower tiles would take longer than so small a problem, and save a MiB at most.
    if (!best && problem.longest_side <= small_side / 2 && choice.least_device_memory == 0 &&
        choice.least_memory <= of_no_tasks + mib)
      return choice;
    // From here on the plan grows by more than the tiles shrink.
    if (choice.least_memory > least) break;
    if (choice.needs.fits_devices) least = std::min(least, choice.least_memory);
    if (choice.needs.fits) least_on_device = std::min(least_on_device, choice.least_device_memory);
    if (fitted) continue;
    if (!best || choice.needs.fits ||
        shortfall(runtime, choice.needs) < shortfall(runtime, best->needs)) {
      best = choice;
    }
  }
  if (best->needs.fits) *best = {best->tile, best->needs, least, least_on_device};
  return *best;
}

TileChoice fastest_tile(Runtime& runtime, const TileProblem& problem, const TileChoice& widest) {
  // So small a problem is done in less time than the forecasts would take.
  if (problem.longest_side <= small_side) return widest;
  const auto forecast_for = [&](const TileChoice& choice) {
    return forecast_of(runtime, [&](Graph& graph) { problem.record(graph, choice); });
  };
  const std::vector<Extent> tiles = tiles_for(problem);
  TileChoice best = widest;
  std::optional<Forecast> of_best;
  // A box holds a whole number of tiles, so the curve has bumps: one loss does not end the search.
  int losses = 0;
  double last_change = HUGE_VAL;
  for (auto tile = std::find(tiles.begin(), tiles.end(), widest.tile) + 1;
       tile < tiles.end() && losses < 2; ++tile) {
    if (!is_worth_a_forecast(problem.tasks(*tile), of_best.value_or(Forecast{HUGE_VAL}),
                             last_change))
      break;
    TileChoice rival = widest;
    rival.tile = *tile;
    rival.needs = measure(runtime, problem, *tile).needs;
    ++losses;
    if (!rival.needs.fits) continue;
    if (!of_best) of_best = forecast_for(best);
    const Forecast forecast = forecast_for(rival);
    last_change = std::abs(forecast.score - of_best->score);
    // While much of the time is idle, the bumps are at their highest.
    if (of_best->stall_seconds > 0.25 * of_best->seconds && forecast.score < 1.1 * of_best->score) {
      losses = 0;
    }
    if (forecast.score >= of_best->score) continue;
    best = rival;
    of_best = forecast;
    losses = 0;
  }
  return best;
}

TileChoice choose_tile(Runtime& runtime, const TileProblem& problem, std::optional<Index> pinned) {
  const TileChoice widest = widest_tile(runtime, problem, pinned);
  require_budget(runtime, widest.needs);
  TileChoice choice = widest;
  const Extent tile = runtime.pin(
      [&] { return (pinned ? widest : choice = fastest_tile(runtime, problem, widest)).tile; });
  if (tile != choice.tile) choice = measure(runtime, problem, tile);
  require_budget(runtime, choice.needs, " with the checkpoint's tiles");
  return choice;
}

RunReport carry_out(Runtime& runtime, const TileProblem& problem, const TileChoice& choice,
                    const RunOptions& options, Scalar scalar, Extent size, const Runner& run) {
  Graph graph(runtime);
  trust_costs(graph);
  if (options.tile) keep_to_one_kind_of_processor(graph);
  problem.record(graph, choice);
  Plan plan = graph.plan();
  if (options.dry_run) {
    plan.rehearse();
  } else if (run) {
    run(plan, choice.tile);
  } else {
    plan.run();
  }
  return {scalar,
          size,
          choice.tile,
          choice.least_memory,
          plan.statistics(),
          choice.least_device_memory};
}

}  // namespace outcore::workload

outcore::Extent outcore::choose_tile(Runtime& runtime, Index longest_side,
                                     const RecordTiled& record) {
  const auto count_tasks = [&](Extent tile) {
    return static_cast<double>(needs_of(runtime, [&](Graph& graph) { record(graph, tile); }).tasks);
  };
  const workload::TileProblem problem{
      "the graph", std::max<Index>(longest_side, 1), count_tasks,
      [&](Graph& graph, const workload::TileChoice& choice) { record(graph, choice.tile); }};
  return workload::choose_tile(runtime, problem, std::nullopt).tile;
}
