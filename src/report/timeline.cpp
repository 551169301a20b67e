#include "report/timeline.h"

#include <algorithm>
#include <cmath>

#include "report/names.h"

namespace outcore {

void Timeline::Slice::add(const Slice& other) {
  busy += other.busy;
  if (other.kind == kind) {
    lead += other.lead;
    return;
  }
  if (other.lead > lead) kind = other.kind;
  lead = std::abs(lead - other.lead);
}

std::uint64_t Timeline::bytes_for(const Machine& machine) {
  return most_slices *
         (lane_count(machine) * sizeof(Slice) + (2 + machine.devices()) * sizeof(float));
}

void Timeline::add(const Problem& problem, const Window& window, std::span<const Timing> timings,
                   double start) {
  if (empty()) begin = start;
  take_shape(problem.machine);
  for (std::size_t position = 0; position < timings.size(); ++position) {
    if (timings[position].end == 0) continue;
    const Step& step = window.steps[position];
    const double from = start + timings[position].begin;
    const double to = start + timings[position].end;
    end = std::max(end, to);
    while (end / slice_seconds >= most_slices) halve();

    const std::uint8_t kind = kind_of(name_of(problem.graph, step));
    ++kinds[kind].count;
    kinds[kind].seconds += to - from;
    std::vector<Slice>& slices = lanes[index(lane_of(problem.graph, step))].slices;
    const auto first = static_cast<std::size_t>(from / slice_seconds);
    for (auto n = first; n <= static_cast<std::size_t>(to / slice_seconds); ++n) {
      const double slice_start = static_cast<double>(n) * slice_seconds;
      const auto seconds = static_cast<float>(std::min(to, slice_start + slice_seconds) -
                                              std::max(from, slice_start));
      slices[n].add({seconds, seconds, kind});
    }
    float& held = levels[index(step.to)].held[first];
    held = std::max(held, step.held);
  }
}

std::size_t Timeline::used() const { return static_cast<std::size_t>(end / slice_seconds) + 1; }

void Timeline::take_shape(const Machine& machine) {
  on_gpus = machine.devices() > 0 && !machine.emulated;
  for (std::size_t n = lanes.size(); n < lane_count(machine); ++n) {
    const auto id = static_cast<LaneId>(n);
    lanes.push_back({id, name_of(machine, id), 0, does_the_computing(machine, id),
                     std::vector<Slice>(most_slices)});
  }
  for (std::size_t n = levels.size(); n < machine.memories.size(); ++n) {
    levels.push_back(
        {name_of(machine, static_cast<MemoryId>(n)), 0, std::vector<float>(most_slices, -1)});
  }
  for (Lane& lane : lanes) lane.threads = std::max(lane.threads, threads_of(machine, lane.id));
  lanes[index(LaneId::network)].threads = machine.ranks() > 1 ? 1 : 0;
  for (std::size_t n = 0; n < levels.size(); ++n) {
    levels[n].capacity = std::max(levels[n].capacity, machine.memories[n].capacity);
  }
}

void Timeline::halve() {
  slice_seconds *= 2;
  for (std::size_t n = 0; n < most_slices; ++n) {
    const bool beyond = 2 * n >= most_slices;
    for (Lane& lane : lanes) {
      lane.slices[n] = beyond ? Slice{} : lane.slices[2 * n];
      if (!beyond) lane.slices[n].add(lane.slices[2 * n + 1]);
    }
    for (Level& level : levels) {
      level.held[n] = beyond ? -1 : std::max(level.held[2 * n], level.held[2 * n + 1]);
    }
  }
}

std::uint8_t Timeline::kind_of(std::string_view name) {
  if (const auto known = numbers_.find(name); known != numbers_.end()) return known->second;
  if (kinds.size() + 1 < most_kinds) {
    numbers_.emplace(name, kinds.size());
    kinds.push_back({std::string(name)});
  } else if (kinds.size() < most_kinds) {
    kinds.push_back({"all others"});
  }
  return static_cast<std::uint8_t>(kinds.size() - 1);
}

}  // namespace outcore
