#include "outcore/sweep.h"

#include <malloc.h>

#include <algorithm>
#include <cmath>

#include "runtime/engine.h"

namespace outcore {
namespace {

using detail::Engine;

constexpr double good_enough = 1.1;

/// Whole MiB or GiB with two significant digits, as people ask for memory. It rounds up.
std::uint64_t tidy(double bytes) {
  const std::uint64_t unit = bytes > 10.0 * gib ? gib : mib;
  const auto count = static_cast<std::uint64_t>(std::ceil(bytes / static_cast<double>(unit)));
  std::uint64_t step = 1;
  while (count > 100 * step) step *= 10;
  return round_up(count, step) * unit;
}

class Sweeper {
 public:
  Sweeper(Runtime& runtime, const std::function<RunReport(Runtime&)>& dry_run)
      : engine_(*Engine::of(runtime)), dry_run_(dry_run) {
    sweep_.of_devices = !engine_.budget().devices.empty();
  }

  Sweep run(const RunReport& report, int points) {
    const std::uint64_t least =
        round_up(sweep_.of_devices ? report.least_device_memory : report.least_memory, mib);
    const std::uint64_t top = std::max(least, find_top(report.planned));
    const double ratio = static_cast<double>(top) / static_cast<double>(least);
    points = std::min(points, 2 + static_cast<int>(3 * std::log2(ratio)));
    for (int n = 1; n < points; ++n) {
      const double share = static_cast<double>(n) / (points - 1);
      add(std::min(top, tidy(static_cast<double>(least) * std::pow(ratio, share))));
    }
    add(least);
    for (int n = 0; n < points / 4; ++n) narrow_down();
    if (!sweep_.points.empty()) sweep_.enough = first_good_enough()->budget;
    return std::move(sweep_);
  }

 private:
  /// None if the job does not fit.
  std::optional<RunReport> predict(std::uint64_t budget) {
    malloc_trim(0);
    Runtime trial = sweep_.of_devices ? engine_.what_if(engine_.memory, budget)
                                      : engine_.what_if(budget, std::nullopt);
    try {
      return dry_run_(trial);
    } catch (const BudgetError&) {
      return std::nullopt;
    }
  }

  std::uint64_t ceiling() const {
    std::uint64_t most = std::uint64_t{1} << 52;
    if (!sweep_.of_devices) return engine_.is_elsewhere() ? engine_.hardware.cpu.memory : most;
    most = 0;
    for (const DeviceLimit& device : engine_.budget().devices) {
      most = std::max(most, device.taken + device.free);
    }
    return most;
  }

  /// A budget that holds all of the job, with room for the workload to see that it does.
  std::uint64_t find_top(Statistics planned) {
    const std::uint64_t most = round_down(ceiling(), mib);
    if (const auto boundless = predict(most)) planned = boundless->planned;
    const std::uint64_t peak = sweep_.of_devices ? planned.device_peak_bytes : planned.peak_bytes;
    return std::min(most, tidy(1.25 * static_cast<double>(peak)));
  }

  void add(std::uint64_t budget) {
    auto& points = sweep_.points;
    const auto place = std::partition_point(
        points.begin(), points.end(), [&](const Sweep::Point& at) { return at.budget < budget; });
    if (place != points.end() && place->budget == budget) return;
    if (const auto report = predict(budget))
      points.insert(place, {budget, report->tile, report->planned});
  }

  std::vector<Sweep::Point>::const_iterator first_good_enough() const {
    double best = HUGE_VAL;
    for (const Sweep::Point& at : sweep_.points)
      best = std::min(best, at.planned.predicted_total());
    return std::find_if(sweep_.points.begin(), sweep_.points.end(), [&](const Sweep::Point& at) {
      return at.planned.predicted_total() <= good_enough * best;
    });
  }

  /// Adds a point between the last that is too slow and the first that is not.
  void narrow_down() {
    const auto good = first_good_enough();
    if (good == sweep_.points.begin()) return;
    const auto above = static_cast<double>(good->budget);
    const auto below = static_cast<double>(std::prev(good)->budget);
    if (above > 1.15 * below) add(std::min(good->budget, tidy(std::sqrt(above * below))));
  }

  Engine& engine_;
  const std::function<RunReport(Runtime&)>& dry_run_;
  Sweep sweep_;
};

}  // namespace

Sweep sweep(Runtime& runtime, const RunReport& report,
            const std::function<RunReport(Runtime&)>& dry_run, bool quick) {
  constexpr std::uint64_t most_points = 11;
  constexpr std::uint64_t quick_tasks = 1'500'000;
  // The plans that follow take the memory that the arenas had.
  Engine::of(runtime)->vacate();
  const std::uint64_t affordable = quick ? quick_tasks / (report.planned.tasks + 1) : most_points;
  return Sweeper(runtime, dry_run)
      .run(report, static_cast<int>(std::clamp<std::uint64_t>(affordable, 2, most_points)));
}

}  // namespace outcore
