/// The state vector as the engine's blocks, and the tasks that change it.
#pragma once

#include <atomic>
#include <optional>

#include "outcore/array_file.h"
#include "outcore/graph.h"
#include "workloads/quantum/staging/staging.h"

namespace outcore::quantum {

/// Which blocks a task takes together: one, and those whose numbers differ from its own by a sum
/// of `steps`, without carries.
struct Gathering {
  /// Each has one of the `pivots`, in their order, which no other has.
  std::vector<Mask> steps;
  Mask pivots = 0;

  /// Those whose numbers differ only in these bits.
  static Gathering over(Mask bits);

  Index size() const { return Index{1} << steps.size(); }
  Mask member(Mask first, Mask n) const;
  /// What is left of `difference` beyond the steps.
  Mask remainder(Mask difference) const { return member(difference, extract(difference, pivots)); }
  /// Adds a step, so that `difference` has no remainder.
  void widen(Mask difference);
};

struct SweepCost {
  SweepCost(const Shape& shape, std::span<const Sweep> sweeps);

  double flops = 0;
  double bytes = 0;
};

/// Calls `visit(sweep, buffer, number)` for each chunk, sweep after sweep, on so many threads.
template <class Visit>
void for_each_chunk(const Runtime& runtime, Workers& workers, std::span<const Sweep> sweeps,
                    Index buffers, const Visit& visit) {
  for (const Sweep& sweep : sweeps) {
    std::atomic<Index> next = 0;
    workers.parallel_for(std::min(buffers, sweep.chunks.count()), [&](Index buffer) {
      for (Index number = next++; number < sweep.chunks.count(); number = next++) {
        runtime.check_stop();
        visit(sweep, buffer, number);
      }
    });
  }
}

class State {
 public:
  /// A pass is cut into at least so many tasks, where it can be, so that its progress shows.
  static constexpr Index least_tasks = 8;

  /// All qubits are 0.
  State(Runtime& runtime, const Shape& state_shape, std::vector<int> qubit_at);

  /// The first pass reads its amplitudes from `file`, which must outlive the run. It has one axis
  /// longer than 1.
  static State read_from(Runtime& runtime, const Shape& state_shape, const ArrayFile& file);

  /// A copy, which its first pass makes.
  State fork() const;

  Block<std::byte> block(Mask number) const { return amplitudes_(0, static_cast<Index>(number)); }
  std::vector<Block<std::byte>> blocks(const Gathering& gathering, Mask first) const;
  /// Calls `visit` with the first block of each group.
  template <class Visit>
  void for_each_group(const Gathering& gathering, const Visit& visit) const {
    for_each_subset(below(shape.qubits - shape.block) & ~gathering.pivots, visit);
  }

  /// Adds the pass's tasks. It must outlive their run. `after` may add some for each group, while
  /// that is at hand.
  void add_pass(Graph& graph, const Pass& pass, const std::function<void(Mask first)>& after);
  void discard(Graph& graph) const { graph.discard(amplitudes_); }

  /// The sweeps of each of a group's tasks.
  std::vector<std::span<const Sweep>> tasks_of(const Pass& pass) const;
  /// Where a group's tasks belong.
  std::optional<double> position_of(const Gathering& gathering, Mask first) const;

  Shape shape;
  Layout layout;

 private:
  void add_load(Graph& graph, const Block<std::byte>& to, std::optional<double> position) const;
  void add_check_of_norm(Graph& graph) const;
  void add_start(Graph& graph, const std::vector<Block<std::byte>>& group,
                 std::optional<double> position) const;
  void add_sweeps(Graph& graph, std::span<const Sweep> sweeps, const GroupPlace& place,
                  const std::vector<Block<std::byte>>& group, std::optional<double> position) const;

  Runtime* runtime_;
  Matrix<std::byte> amplitudes_;
  bool started_ = false;
  std::optional<Matrix<std::byte>> origin_;
  const ArrayFile* file_ = nullptr;
  std::optional<Matrix<double>> norm_;  ///< Of that file.
};

}  // namespace outcore::quantum
