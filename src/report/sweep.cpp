#include "report/sweep.h"

#include <algorithm>
#include <cmath>

#include "support/units.h"

namespace outcore {
namespace {

constexpr double good_enough = 1.1;

/// Whole MiB or GiB with two significant digits, as people ask for memory. It rounds up.
std::uint64_t tidy(double bytes) {
  const std::uint64_t unit = bytes > 10.0 * gib ? gib : mib;
  const auto count = static_cast<std::uint64_t>(std::ceil(bytes / static_cast<double>(unit)));
  std::uint64_t step = 1;
  while (count > 100 * step) step *= 10;
  return round_up(count, step) * unit;
}

bool has_times(const Sweep& sweep) {
  return std::ranges::none_of(sweep.points, [](const Sweep::Point& at) {
    return std::isnan(at.planned.predicted_total());
  });
}

class Sweeper {
 public:
  explicit Sweeper(const SweepSubject& subject) : subject_(subject) {
    sweep_.of_devices = subject.of_devices;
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
  /// A budget that holds all of the job, with room for the workload to see that it does.
  std::uint64_t find_top(Statistics planned) {
    const std::uint64_t most = round_down(subject_.ceiling, mib);
    if (const auto boundless = subject_.predict(most)) planned = boundless->planned;
    const std::uint64_t peak = sweep_.of_devices ? planned.device_peak_bytes : planned.peak_bytes;
    return std::min(most, tidy(1.25 * static_cast<double>(peak)));
  }

  void add(std::uint64_t budget) {
    auto& points = sweep_.points;
    const auto place = std::partition_point(
        points.begin(), points.end(), [&](const Sweep::Point& at) { return at.budget < budget; });
    if (place != points.end() && place->budget == budget) return;
    if (const auto report = subject_.predict(budget))
      points.insert(place, {budget, report->tile, report->planned});
  }

  std::vector<Sweep::Point>::const_iterator first_good_enough() const {
    const auto cost_of = [is_timed = has_times(sweep_)](const Sweep::Point& at) {
      const Traffic& moved = at.planned.traffic;
      return is_timed ? at.planned.predicted_total()
                      : static_cast<double>(moved.disk_read + moved.disk_write + moved.to_device +
                                            moved.from_device + moved.between_devices);
    };
    double best = HUGE_VAL;
    for (const Sweep::Point& at : sweep_.points) best = std::min(best, cost_of(at));
    return std::ranges::find_if(
        sweep_.points, [&](const Sweep::Point& at) { return cost_of(at) <= good_enough * best; });
  }

  /// Adds a point between the last that is too slow and the first that is not.
  void narrow_down() {
    const auto good = first_good_enough();
    if (good == sweep_.points.begin()) return;
    const auto above = static_cast<double>(good->budget);
    const auto below = static_cast<double>(std::prev(good)->budget);
    if (above > 1.15 * below) add(std::min(good->budget, tidy(std::sqrt(above * below))));
  }

  const SweepSubject& subject_;
  Sweep sweep_;
};

}  // namespace

const char* aim_of(const Sweep& sweep) { return has_times(sweep) ? "best time" : "least traffic"; }

Sweep sweep_budgets(const SweepSubject& subject, const RunReport& report, bool quick) {
  constexpr std::uint64_t most_points = 11;
  constexpr std::uint64_t quick_tasks = 1'500'000;
  const std::uint64_t affordable = quick ? quick_tasks / (report.planned.tasks + 1) : most_points;
  return Sweeper(subject).run(
      report, static_cast<int>(std::clamp<std::uint64_t>(affordable, 2, most_points)));
}

}  // namespace outcore
