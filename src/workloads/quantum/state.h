/// The state vector as the engine's blocks, and the tasks that change it.
#pragma once

#include <optional>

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

class State {
 public:
  /// A pass is cut into at least so many tasks, where it can be, so that its progress shows.
  static constexpr Index least_tasks = 8;

  /// All qubits are 0.
  State(Runtime& runtime, const Shape& state_shape, std::vector<int> qubit_at);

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

  Shape shape;
  Layout layout;

 private:
  std::optional<double> position_of(const Gathering& gathering, Mask first) const;
  void add_start(Graph& graph, const std::vector<Block<std::byte>>& group,
                 std::optional<double> position) const;
  void add_sweeps(Graph& graph, std::span<const Sweep> sweeps, const GroupPlace& place,
                  const std::vector<Block<std::byte>>& group, std::optional<double> position) const;

  Runtime* runtime_;
  Matrix<std::byte> amplitudes_;
  bool started_ = false;
  std::optional<Matrix<std::byte>> origin_;
};

}  // namespace outcore::quantum
