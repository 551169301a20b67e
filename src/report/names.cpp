#include "report/names.h"

#include <array>

namespace outcore {

std::string name_of(const Machine& machine, MemoryId memory) {
  if (!is_device(memory)) return memory == MemoryId::host ? "host" : "scratch";
  return (machine.emulated ? "device " : "GPU ") + std::to_string(device_number(memory));
}

std::string name_of(const Machine& machine, LaneId lane) {
  if (lane == LaneId::workers) return "CPU workers";
  if (lane == LaneId::scratch) return "scratch disk";
  if (lane == LaneId::files) return "files";
  if (lane == LaneId::network) return "network";
  constexpr std::array roles{"", " upload", " download", " from peers"};
  return name_of(machine, Machine::device(device_of(lane))) + roles[index(role_of(lane))];
}

std::string_view name_of(const TaskGraph& graph, const Step& step) {
  if (step.kind == StepKind::launch || step.kind == StepKind::repeat)
    return graph.names[graph[step.task].name];
  if (step.kind == StepKind::zero) return "zero";
  if (step.from == MemoryId::disk) return "read scratch";
  if (step.to == MemoryId::disk) return "write scratch";
  if (step.from == MemoryId::host) return "upload";
  return step.to == MemoryId::host ? "download" : "peer copy";
}

}  // namespace outcore
