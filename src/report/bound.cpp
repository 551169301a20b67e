#include "report/bound.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace outcore {
namespace {

enum class Cause : std::uint8_t { dependencies, disk, links, host_tasks, setup, ranks };
constexpr std::size_t causes = 6;

Cause cause_of(LaneId lane) {
  if (lane == LaneId::workers) return Cause::host_tasks;
  if (lane == LaneId::network) return Cause::ranks;
  return lane < LaneId::first_device ? Cause::disk : Cause::links;
}

/// The share of a slice in which the computing threads worked, and what they otherwise waited for.
std::pair<double, Cause> judge(const Timeline& timeline, std::size_t slice) {
  double working = 0;
  double places = 0;
  std::array<double, causes> activity{0.3};
  for (const Timeline::Lane& lane : timeline.lanes) {
    const double threads = lane.slices[slice].busy / timeline.slice_seconds;
    if (lane.computes) {
      // One queue keeps a GPU busy.
      const double room = timeline.on_gpus ? 1 : lane.threads;
      working += std::min(threads, room);
      places += room;
    } else {
      double& of_cause = activity[index(cause_of(lane.id))];
      of_cause = std::max(of_cause, std::min(threads, 1.0));
    }
  }
  return {working / places, static_cast<Cause>(std::max_element(activity.begin(), activity.end()) -
                                               activity.begin())};
}

}  // namespace

std::string what_bound(const Timeline& timeline, double seconds, bool simulated) {
  if (timeline.empty()) return "The run had no steps.";
  double working = 0;
  std::array<double, causes> idle{};
  idle[index(Cause::setup)] = std::max(0.0, seconds - timeline.end);
  for (std::size_t slice = 0; slice < timeline.used(); ++slice) {
    const auto [share, cause] = judge(timeline, slice);
    const bool early = static_cast<double>(slice + 1) * timeline.slice_seconds <= timeline.begin;
    working += share * timeline.slice_seconds;
    idle[index(early ? Cause::setup : cause)] += (1 - share) * timeline.slice_seconds;
  }
  const auto worst =
      static_cast<std::size_t>(std::max_element(idle.begin(), idle.end()) - idle.begin());
  constexpr std::array<std::pair<const char*, const char*>, causes> words{
      {{"The order of the tasks", "other tasks to end"},
       {"The disk", "the disk"},
       {"The devices' links", "blocks to arrive"},
       {"The CPU's tasks", "the CPU"},
       {"Setting up", "planning, starting and closing files"},
       {"The exchange between ranks", "other ranks"}}};
  const auto percent = [&](double part) { return std::min(100.0, 100 * part / seconds); };
  const bool arithmetic = idle[worst] < 0.4 * working;
  return fmt::format(
      "{} {} the run: the {} {} {:.0f}% of the time computing, and {:.0f}% waiting for {}.",
      arithmetic ? "Arithmetic" : words[worst].first, simulated ? "would bound" : "bound",
      timeline.levels.size() > 2 ? "devices" : "CPU workers", simulated ? "would spend" : "spent",
      percent(working), percent(idle[worst]), words[worst].second);
}

}  // namespace outcore
