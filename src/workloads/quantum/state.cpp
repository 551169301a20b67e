#include "workloads/quantum/state.h"

#include <atomic>
#include <cstring>

#include "runtime/tasks.h"
#include "support/scalars.h"
#include "workloads/quantum/kernels/host.h"
#include "workloads/quantum/kernels/launches.h"
#include "workloads/quantum/staging/fusion.h"

namespace outcore::quantum {
namespace {

/// For each amplitude, in `cost_of`'s units.
double cost_of(const Sweep& sweep) {
  double cost = 0;
  for (const Step& step : sweep.steps) {
    // Phases take about as long as a gate on one qubit.
    cost += quantum::cost_of({step.targets == 0 ? 1 : step.targets, step.selectors, step.controls});
  }
  return cost;
}

}  // namespace

Gathering Gathering::over(Mask bits) {
  Gathering gathering{{}, bits};
  for_each_member(bits, [&](int n) { gathering.steps.push_back(bit(n)); });
  return gathering;
}

Mask Gathering::member(Mask first, Mask n) const {
  for_each_member(n, [&](int step) { first ^= steps[step]; });
  return first;
}

void Gathering::widen(Mask difference) {
  const Mask step = remainder(difference);
  if (step == 0) return;
  const Mask pivot = lowest_of(step);
  for (Mask& other : steps) other ^= (other & pivot) != 0 ? step : 0;
  steps.insert(steps.begin() + size_of(pivots & (pivot - 1)), step);
  pivots |= pivot;
}

State::State(Runtime& runtime, const Shape& state_shape, std::vector<int> qubit_at)
    : shape(state_shape),
      layout{std::move(qubit_at), below(shape.qubits)},
      runtime_(&runtime),
      amplitudes_(runtime.matrix<std::byte>({1, shape.bytes_of(shape.qubits)},
                                            {1, shape.bytes_of(shape.block)})) {}

State State::fork() const {
  State copy(*runtime_, shape, layout.qubit_at);
  copy.layout.unmixed = layout.unmixed;
  copy.origin_ = amplitudes_;
  return copy;
}

std::vector<Block<std::byte>> State::blocks(const Gathering& gathering, Mask first) const {
  std::vector<Block<std::byte>> members;
  for (Index n = 0; n < gathering.size(); ++n) members.push_back(block(gathering.member(first, n)));
  return members;
}

void State::add_pass(Graph& graph, const Pass& pass, const std::function<void(Mask)>& after) {
  const Gathering gathering = Gathering::over(pass.local >> shape.block);
  const Index count = std::ssize(pass.sweeps);
  const Index tasks = std::min(count, std::max<Index>(1, least_tasks / shape.groups()));
  for_each_group(gathering, [&](Mask first) {
    const GroupPlace place{shape.block, pass.local, first << shape.block};
    if ((place.first & pass.empty) == 0) {
      const std::vector<Block<std::byte>> group = blocks(gathering, first);
      const std::optional<double> position = position_of(gathering, first);
      if (!started_) add_start(graph, group, position);
      for (Index n = 0; n < tasks; ++n) {
        const Sweep* sweeps = pass.sweeps.data();
        add_sweeps(graph, {sweeps + count * n / tasks, sweeps + count * (n + 1) / tasks}, place,
                   group, position);
      }
    }
    after(first);
  });
  started_ = true;
  origin_.reset();
}

/// Groups take turns among the ranks, as the readouts visit them in order.
std::optional<double> State::position_of(const Gathering& gathering, Mask first) const {
  constexpr Mask turns = 64;
  const auto ranks = static_cast<Mask>(runtime_->ranks());
  if (ranks == 1) return std::nullopt;
  const Mask group = extract(first, ~gathering.pivots & below(shape.qubits - shape.block));
  const Mask within = group / ranks * 39 % turns;
  return (static_cast<double>(group % ranks * turns + within) + 0.5) /
         static_cast<double>(ranks * turns);
}

void State::add_start(Graph& graph, const std::vector<Block<std::byte>>& group,
                      std::optional<double> position) const {
  if (!origin_) {
    graph.task("start", update(block(0))).cpu([precision = shape.precision](View<std::byte> zeros) {
      set_to_one(precision, zeros.data);
    });
    return;
  }
  for (const Block<std::byte>& to : group) {
    auto task = graph.task("fork", write(to), read((*origin_)(0, to.col)));
    task.near(position).cpu(
        [](auto copy, auto from) { std::memcpy(copy.data, from.data, from.cols); });
    add_gpu_kernel(task, scalar_of(shape.precision, true), CopyBlock{});
  }
}

void State::add_sweeps(Graph& graph, std::span<const Sweep> sweeps, const GroupPlace& place,
                       const std::vector<Block<std::byte>>& group,
                       std::optional<double> position) const {
  double flops = 0;
  double bytes = 0;
  for (const Sweep& sweep : sweeps) {
    const auto chunks = static_cast<double>(sweep.chunks.count());
    flops += 8 * cost_of(sweep) * chunks * static_cast<double>(bit(shape.chunk));
    bytes += 2 * chunks * static_cast<double>(shape.bytes_of(shape.chunk));
  }
  const Index threads = runtime_->gpus() > 0 ? 1 : runtime_->threads();
  const Index buffers = std::min(threads, Index{1} << (shape.local - shape.chunk));
  const Index buffer_bytes = shape.bytes_of(shape.chunk);
  const auto kernel = [=, precision = shape.precision, runtime = runtime_](
                          Workers& workers, Views<std::byte> blocks, std::span<std::byte> space) {
    for (const Sweep& sweep : sweeps) {
      std::atomic<Index> next = 0;
      workers.parallel_for(std::min(buffers, sweep.chunks.count()), [&](Index buffer) {
        const ChunkWork work{sweep, place, blocks, &space[buffer * buffer_bytes]};
        for (Index number = next++; number < sweep.chunks.count(); number = next++) {
          runtime->check_stop();
          sweep_chunk(precision, work, number);
        }
      });
    }
  };
  auto task = graph.task("gates", update(group), scratch<std::byte>(buffers * buffer_bytes));
  task.flops(flops, Arithmetic::product, shape.precision)
      .touches(bytes)
      .near(position)
      .parallel(kernel, buffers);
  add_gpu_kernel(task, scalar_of(shape.precision, true),
                 SweepGroup{sweeps.data(), sweeps.size(), place});
}

}  // namespace outcore::quantum
