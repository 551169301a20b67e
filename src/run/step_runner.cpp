#include "run/step_runner.h"

#include <algorithm>
#include <numeric>

#include "outcore/graph.h"

namespace outcore {

StepRunner::StepRunner(const Problem& problem, const Backends& backends, Workers& workers,
                       int queue, bool poison)
    : problem_(problem),
      backends_(backends),
      workers_(workers),
      queue_(queue),
      poison_(poison),
      starts_(detail::max_arguments + 1) {
  buffers_.reserve(problem.graph.most_operands());
}

void StepRunner::run(const Step& step, std::span<const std::uint64_t> addresses) {
  switch (step.kind) {
    case StepKind::launch:
      return launch(step, addresses);
    case StepKind::move:
      return move(step, addresses[0], addresses[1]);
    case StepKind::zero:
      return fill({step.block, step.to, addresses[0]}, std::byte{0});
  }
}

void StepRunner::launch(const Step& step, std::span<const std::uint64_t> addresses) {
  const auto operands = problem_.graph.operands(step.task);
  buffers_.clear();
  std::fill(starts_.begin(), starts_.end(), 0);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Location at{operands[i].block, step.to, addresses[i]};
    const Extent extent = problem_.blocks.extent_of(at.block);
    buffers_.push_back({bytes_at(at).data(), extent.rows, extent.cols});
    ++starts_[operands[i].argument + 1U];
    if (poison_ && !needs_contents(operands[i].mode)) fill(at, std::byte{0xff});
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());

  const TaskInfo& task = problem_.graph[step.task];
  const detail::Call call{buffers_, starts_, &workers_, {}};
  if (is_device(step.to)) return device(step.to).launch(queue_, task, call);
  if (backends_.witness) backends_.witness(step.task, buffers_);
  if (task.role != Role::restore) task.host_kernel->run(*task.host_kernel, call);
}

void StepRunner::move(const Step& step, std::uint64_t from, std::uint64_t to) {
  const Location source{step.block, step.from, from};
  const Location target{step.block, step.to, to};
  if (step.from == MemoryId::disk) {
    backends_.scratch->read(from, bytes_at(target));
  } else if (step.to == MemoryId::disk) {
    backends_.scratch->write(to, bytes_at(source));
  } else if (is_device(step.from) && is_device(step.to)) {
    device(step.to).receive(device(step.from), bytes_at(source), bytes_at(target).data());
  } else if (is_device(step.to)) {
    device(step.to).upload(bytes_at(source), bytes_at(target).data());
  } else {
    device(step.from).download(bytes_at(source).data(), bytes_at(target));
  }
}

void StepRunner::fill(const Location& at, std::byte value) {
  const std::span<std::byte> bytes = bytes_at(at);
  if (is_device(at.memory)) {
    device(at.memory).fill(queue_, bytes, value);
  } else {
    std::fill(bytes.begin(), bytes.end(), value);
  }
}

std::span<std::byte> StepRunner::bytes_at(const Location& at) const {
  std::byte* arena = is_device(at.memory) ? device(at.memory).arena() : backends_.host_arena;
  return {arena + at.address, problem_.blocks[at.block].bytes};
}

Device& StepRunner::device(MemoryId memory) const {
  return *backends_.devices[device_number(memory)];
}

}  // namespace outcore
