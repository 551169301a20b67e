#include "plan/costs.h"

#include <algorithm>

#include "plan/lanes.h"

namespace outcore {
namespace {

ResourceId processor_of(MemoryId device) {
  return static_cast<ResourceId>(index(ResourceId::first_device) + 2 * device_number(device));
}
ResourceId way_out_of(MemoryId device) {
  return static_cast<ResourceId>(index(processor_of(device)) + 1);
}

const Processor& gpu_of(const Machine& machine, MemoryId device) {
  return machine.hardware.gpus[device_number(device)].processor;
}

Cost cost_of_move(const Machine& machine, const Step& step, double bytes) {
  const Hardware& hardware = machine.hardware;
  const double on_link = bytes / machine.link_rate(step.from, step.to);
  if (step.from == MemoryId::disk || step.to == MemoryId::disk) {
    return {hardware.disk.latency, hardware.disk.request_seconds + on_link, ResourceId::disk,
            hardware.disk.request_cpu_seconds + bytes / hardware.disk.direct_cpu_rate};
  }
  const bool peers = is_device(step.from) && is_device(step.to);
  if (machine.emulated) {
    const double copying = hardware.cpu.core.latency + 2 * bytes / hardware.cpu.core.memory_rate;
    if (!peers) return {.on_core = copying, .at_least = on_link};
    return {0, std::max(0.0, on_link - copying), way_out_of(step.from), copying};
  }
  const double latency = gpu_of(machine, is_device(step.to) ? step.to : step.from).latency;
  return peers ? Cost{latency, on_link, way_out_of(step.from)} : Cost{latency + on_link};
}

Cost cost_of_file_work(const Hardware& hardware, const TaskInfo& task, const FileWork& work) {
  const Disk& disk = hardware.disk;
  return {work.requests * disk.latency,
          work.requests * disk.request_seconds + work.read / disk.read_rate +
              work.written / disk.write_rate,
          ResourceId::disk,
          seconds_on_core(hardware.cpu.core, task) + work.requests * disk.request_cpu_seconds +
              work.read / disk.direct_cpu_rate + work.written / disk.cached_cpu_rate};
}

/// The triangular and pivoting kernels are slow because they leave most of a GPU idle, and the
/// other queue can use that.
double seconds_holding_gpu(const Processor& gpu, const TaskInfo& task) {
  const double fastest = std::max(gpu.rate(task.arithmetic, task.precision),
                                  gpu.rate(Arithmetic::product, task.precision));
  const double rate =
      task.arithmetic == Arithmetic::vector ? gpu.rate(task.arithmetic, task.precision) : fastest;
  return std::max(task.work / rate, task.touched / gpu.memory_rate);
}

Cost cost_of_kernel(const Machine& machine, MemoryId memory, const TaskInfo& task) {
  const Processor& core = machine.hardware.cpu.core;
  if (!is_device(memory)) {
    const int cores =
        std::min({int{task.width}, machine[memory].workers, machine.hardware.cpu.cores});
    if (cores > 1) return {0, seconds_on_core(core, task) / cores, ResourceId::nothing};
    return {.on_core = seconds_on_core(core, task)};
  }
  const Processor& gpu = gpu_of(machine, memory);
  if (machine.emulated) {
    return {.on_core = seconds_on_core(core, task), .at_least = seconds_on_gpu(gpu, task)};
  }
  const double holding = seconds_holding_gpu(gpu, task);
  return {seconds_on_gpu(gpu, task) - holding, holding, processor_of(memory)};
}

}  // namespace

Cost cost_of(const Problem& problem, const Step& step) {
  const Machine& machine = problem.machine;
  if (step.kind == StepKind::launch) {
    const TaskInfo& task = problem.graph[step.task];
    return task.io ? cost_of_file_work(machine.hardware, task, problem.graph.file_work(step.task))
                   : cost_of_kernel(machine, step.to, task);
  }
  const auto bytes = static_cast<float>(problem.blocks[step.block].bytes);
  if (step.kind == StepKind::repeat) {
    const Repeat& repeat = problem.graph.repeat_of(step.task, step.block);
    TaskInfo task = problem.graph[step.task];
    task.work = repeat.flops;
    task.touched = bytes;
    task.width = 1;
    return task.io ? cost_of_file_work(machine.hardware, task, repeat.work)
                   : cost_of_kernel(machine, step.to, task);
  }
  return step.kind == StepKind::move ? cost_of_move(machine, step, bytes)
                                     : cost_of_kernel(machine, step.to, {.touched = bytes});
}

bool is_cheap_to_repeat(const Problem& problem, TaskId task, BlockId block) {
  const auto seconds = [&](StepKind kind, MemoryId from, MemoryId to) {
    return cost_of(problem, {kind, from, to, task, block}).alone();
  };
  // The one write is shared by however many reads follow it.
  return seconds(StepKind::repeat, MemoryId::host, MemoryId::host) <=
         seconds(StepKind::move, MemoryId::disk, MemoryId::host) +
             seconds(StepKind::move, MemoryId::host, MemoryId::disk) / 2;
}

double seconds_on_network(const Machine& machine, std::uint64_t bytes) {
  return static_cast<double>(bytes) / machine.hardware.cluster.rate;
}

double seconds_alone(const TaskGraph& graph, const Machine& machine, MemoryId memory, TaskId task) {
  return (graph[task].io ? cost_of_file_work(machine.hardware, graph[task], graph.file_work(task))
                         : cost_of_kernel(machine, memory, graph[task]))
      .alone();
}

double seconds_on_core(const Processor& core, const TaskInfo& task) {
  const double computing = task.work / core.rate(task.arithmetic, task.precision);
  const double fetching = task.touched / core.memory_rate;
  const double hidden_share = task.arithmetic == Arithmetic::product ? 1 - core.packing_share : 0;
  return core.latency + computing + fetching - hidden_share * std::min(computing, fetching);
}

double seconds_on_gpu(const Processor& gpu, const TaskInfo& task) {
  return gpu.latency + std::max(task.work / gpu.rate(task.arithmetic, task.precision),
                                task.touched / gpu.memory_rate);
}

double seconds_in(const Machine& machine, MemoryId memory, const TaskInfo& task) {
  const Cost cost = cost_of_kernel(machine, memory, task);
  int workers = machine[memory].workers;
  if (memory == MemoryId::host) {
    const int taken = machine.emulated ? static_cast<int>(machine.devices()) : 0;
    workers = std::clamp(machine.hardware.cpu.cores - taken, 1, workers);
  }
  return std::max(cost.holding, cost.alone() / workers);
}

double weight_of(const Problem& problem, const Step& step) {
  // Most moves are hidden behind tasks, so they count for less than they take.
  constexpr double exposed_share = 0.3;
  const double seconds = cost_of(problem, step).alone();
  const bool computes = step.kind == StepKind::launch ||
                        (step.kind == StepKind::repeat && problem.graph[step.task].on_workers);
  if (!computes) return exposed_share * seconds;
  return seconds * width_of(problem, step) / problem.machine[step.to].workers;
}

}  // namespace outcore
