/// The queues that steps wait in. The executor gives each its threads, and the simulator models
/// them.
#pragma once

#include <algorithm>
#include <cstdint>

#include "plan/residency.h"
#include "plan/steps.h"

namespace outcore {

enum class LaneId : std::uint16_t { workers, scratch, files, network, first_device };

/// Each device has these lanes, in this order. `peer` receives from other devices.
enum class DeviceLane : std::uint8_t { compute, upload, download, peer };
constexpr std::size_t lanes_per_device = 4;

/// Enough to keep an ordinary disk's queue filled while some of them convert data. Each lane has
/// as many more as the disk has `Memory::workers`.
constexpr int scratch_threads = 6;
constexpr int file_threads = 4;

constexpr LaneId device_lane(std::size_t device, DeviceLane lane) {
  return static_cast<LaneId>(index(LaneId::first_device) + lanes_per_device * device + index(lane));
}
/// These two are for lanes from `first_device` on.
constexpr std::size_t device_of(LaneId lane) {
  return (index(lane) - index(LaneId::first_device)) / lanes_per_device;
}
constexpr DeviceLane role_of(LaneId lane) {
  return static_cast<DeviceLane>((index(lane) - index(LaneId::first_device)) % lanes_per_device);
}

inline std::size_t lane_count(const Machine& machine) {
  return index(device_lane(machine.devices(), DeviceLane::compute));
}

inline LaneId lane_of(const TaskGraph& graph, const Step& step) {
  const bool move = step.kind == StepKind::move;
  if (is_device(step.to)) {
    const DeviceLane arriving = is_device(step.from) ? DeviceLane::peer : DeviceLane::upload;
    return device_lane(device_number(step.to), move ? arriving : DeviceLane::compute);
  }
  if (move) {
    return is_device(step.from) ? device_lane(device_number(step.from), DeviceLane::download)
                                : LaneId::scratch;
  }
  if (step.kind == StepKind::zero) return LaneId::workers;
  const TaskInfo& task = graph[step.task];
  return task.is_message()             ? LaneId::network
         : task.io && !task.on_workers ? LaneId::files
                                       : LaneId::workers;
}

/// Messages take no thread: any number are under way at once.
inline int threads_of(const Machine& machine, LaneId lane) {
  if (lane == LaneId::network) return 0;
  if (lane == LaneId::workers) return machine[MemoryId::host].workers;
  if (lane == LaneId::scratch) return scratch_threads + machine[MemoryId::disk].workers;
  if (lane == LaneId::files) return file_threads + machine[MemoryId::disk].workers;
  if (role_of(lane) == DeviceLane::peer) return machine.devices() > 1 ? 1 : 0;
  return role_of(lane) == DeviceLane::compute ? machine[Machine::device(device_of(lane))].workers
                                              : 1;
}

/// How many of its lane's threads a step keeps busy.
inline int width_of(const Problem& problem, const Step& step) {
  if (step.kind != StepKind::launch || step.to != MemoryId::host) return 1;
  return std::min<int>(problem.graph[step.task].width, problem.machine[MemoryId::host].workers);
}

/// Whether the lane's idle time counts as a stall: the devices' if there are any, else the
/// workers'.
inline bool does_the_computing(const Machine& machine, LaneId lane) {
  if (machine.devices() == 0) return lane == LaneId::workers;
  return lane >= LaneId::first_device && role_of(lane) == DeviceLane::compute;
}

inline int computing_threads(const Machine& machine) {
  int threads = 0;
  for (std::size_t n = 0; n < lane_count(machine); ++n) {
    const auto lane = static_cast<LaneId>(n);
    if (does_the_computing(machine, lane)) threads += threads_of(machine, lane);
  }
  return threads;
}

}  // namespace outcore
