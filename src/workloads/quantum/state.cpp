#include "workloads/quantum/state.h"

#include <fmt/core.h>

#include <cstring>
#include <numeric>

#include "outcore/error.h"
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

/// Where a block of so many qubits lies in a vector, which may have more axes of length 1.
ArrayPart part_of_block(const ArrayFile& file, Index number, int qubits) {
  const std::vector<Index>& size = file.shape();
  const auto axis = std::ranges::max_element(size) - size.begin();
  ArrayPart part{std::vector<Index>(size.size()), size};
  part.begin[axis] = number << qubits;
  part.size[axis] = std::min(size[axis], Index{1} << qubits);
  return part;
}

}  // namespace

SweepCost::SweepCost(const Shape& shape, std::span<const Sweep> sweeps) {
  for (const Sweep& sweep : sweeps) {
    const auto chunks = static_cast<double>(sweep.chunks.count());
    flops += 8 * cost_of(sweep) * chunks * static_cast<double>(bit(shape.chunk));
    bytes += 2 * chunks * static_cast<double>(shape.bytes_of(shape.chunk));
  }
}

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

State State::read_from(Runtime& runtime, const Shape& state_shape, const ArrayFile& file) {
  std::vector<int> order(state_shape.qubits);
  std::iota(order.begin(), order.end(), 0);
  State state(runtime, state_shape, std::move(order));
  state.layout.unmixed &= ~static_cast<Mask>(std::ranges::max(file.shape()) - 1);
  state.file_ = &file;
  state.norm_ = runtime.matrix<double>({1, 1}, {1, 1});
  return state;
}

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

std::vector<std::span<const Sweep>> State::tasks_of(const Pass& pass) const {
  const Index count = std::ssize(pass.sweeps);
  const Index tasks = std::min(count, std::max<Index>(1, least_tasks / shape.groups()));
  const Sweep* sweeps = pass.sweeps.data();
  std::vector<std::span<const Sweep>> parts;
  for (Index n = 0; n < tasks; ++n)
    parts.emplace_back(sweeps + count * n / tasks, sweeps + count * (n + 1) / tasks);
  return parts;
}

void State::add_pass(Graph& graph, const Pass& pass, const std::function<void(Mask)>& after) {
  const Gathering gathering = Gathering::over(pass.local >> shape.block);
  const std::vector<std::span<const Sweep>> tasks = tasks_of(pass);
  for_each_group(gathering, [&](Mask first) {
    const GroupPlace place{shape.block, pass.local, first << shape.block};
    if ((place.first & pass.empty) == 0) {
      const std::vector<Block<std::byte>> group = blocks(gathering, first);
      const std::optional<double> position = position_of(gathering, first);
      if (!started_) add_start(graph, group, position);
      for (const auto sweeps : tasks) add_sweeps(graph, sweeps, place, group, position);
    }
    after(first);
  });
  if (!started_ && file_ != nullptr) add_check_of_norm(graph);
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

void State::add_load(Graph& graph, const Block<std::byte>& to,
                     std::optional<double> position) const {
  const ArrayPart part = part_of_block(*file_, to.col, shape.block);
  const auto kernel =
      [file = file_, number = to.col, qubits = shape.block, precision = shape.precision](
          View<std::byte> block, Views<const std::byte> from, std::span<std::byte> staging) {
        // A state of fewer qubits than a vector's is padded.
        if (qubits == vector_qubits) std::memset(block.data, 0, block.cols);
        file->read(part_of_block(*file, number, qubits), precision, block.data, staging, from);
      };
  const FileCost cost = file_->cost(part);
  graph
      .task("load", write(to), read(file_->blocks(part)),
            scratch<std::byte>(file_->workspace_bytes()))
      .near(position)
      .io(kernel, cost.bytes, 0, cost.requests)
      .on_workers(cost.flops > 0);
}

void State::add_check_of_norm(Graph& graph) const {
  graph.task("check", read((*norm_)(0, 0))).cpu([file = file_](View<const double> norm) {
    constexpr double tolerance = 1e-4;
    if (std::abs(norm(0, 0) - 1) <= tolerance) return;
    throw Error(ErrorKind::bad_input,
                fmt::format("{}: the norm of an initial state must be 1, and is {:.6g}",
                            file->info().name, std::sqrt(norm(0, 0))));
  });
}

void State::add_start(Graph& graph, const std::vector<Block<std::byte>>& group,
                      std::optional<double> position) const {
  if (file_ != nullptr) {
    for (const Block<std::byte>& to : group) add_load(graph, to, position);
    graph.task("weigh", update((*norm_)(0, 0)), read(group))
        .near(position)
        .cpu([precision = shape.precision, qubits = shape.block](View<double> norm,
                                                                 Views<const std::byte> blocks) {
          for (Index n = 0; n < blocks.size(); ++n)
            norm(0, 0) += weigh(precision, blocks[n].data, qubits).sum;
        });
    return;
  }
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
  const SweepCost cost(shape, sweeps);
  const Index buffers = shape.buffers(runtime_->gpus() > 0 ? 1 : runtime_->threads());
  const Index buffer_bytes = shape.bytes_of(shape.chunk);
  const auto kernel = [=, precision = shape.precision, runtime = runtime_](
                          Workers& workers, Views<std::byte> blocks, std::span<std::byte> space) {
    for_each_chunk(
        *runtime, workers, sweeps, buffers, [&](const Sweep& sweep, Index buffer, Index number) {
          sweep_chunk(precision, {sweep, place, blocks, &space[buffer * buffer_bytes]}, number);
        });
  };
  auto task = graph.task("gates", update(group), scratch<std::byte>(buffers * buffer_bytes));
  task.flops(cost.flops, Arithmetic::product, shape.precision)
      .touches(cost.bytes)
      .near(position)
      .parallel(kernel, buffers);
  add_gpu_kernel(task, scalar_of(shape.precision, true),
                 SweepGroup{sweeps.data(), sweeps.size(), place});
}

}  // namespace outcore::quantum
