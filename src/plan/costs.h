/// How long a step takes on its own. docs/prediction.md explains the model.
#pragma once

#include "plan/residency.h"

namespace outcore {

/// What steps compete for, beside the threads of their lane. Each device has two more: its
/// processor, and its way out to other devices.
enum class ResourceId : std::uint8_t { nothing, cores, disk, first_device };

inline std::size_t resource_count(const Machine& machine) {
  return index(ResourceId::first_device) + 2 * machine.devices();
}

/// Seconds, spent in this order.
struct Cost {
  double waiting = 0;
  double holding = 0;  ///< With `held` to itself.
  ResourceId held = ResourceId::nothing;
  double on_core = 0;
  double at_least = 0;  ///< In all: an emulated device sleeps for the rest.

  double alone() const { return std::max(waiting + holding + on_core, at_least); }
};

Cost cost_of(const Problem& problem, const Step& step);

/// How long a block holds the link between two ranks.
double seconds_on_network(const Machine& machine, std::uint64_t bytes);
/// A task on its own.
double seconds_alone(const TaskGraph& graph, const Machine& machine, MemoryId memory, TaskId task);

/// A core's loads do not overlap with its arithmetic, as a GPU's do.
double seconds_on_core(const Processor& core, const TaskInfo& task);
double seconds_on_gpu(const Processor& gpu, const TaskInfo& task);
/// With all the memory's workers kept busy by such tasks.
double seconds_in(const Machine& machine, MemoryId memory, const TaskInfo& task);

/// A step's share of the progress bar.
double weight_of(const Problem& problem, const Step& step);

/// Whether running `task` again for `block` takes less time than keeping the block on scratch.
bool is_cheap_to_repeat(const Problem& problem, TaskId task, BlockId block);

}  // namespace outcore
