/// Turns gates and questions into graphs, and runs them.
#pragma once

#include "runtime/needs.h"
#include "workloads/quantum/gradient/state_pair.h"
#include "workloads/quantum/small_path.h"

namespace outcore::quantum {

class Simulation {
 public:
  /// Gates that would take more memory than this are staged in turns.
  static constexpr Index most_bytes_to_stage = Index{6} << 20;

  using Follow = std::function<void(Path&)>;

  /// The most that any one step of a circuit asks.
  struct Bound {
    Index gates;
    Index bytes_to_stage;
    bool forks;
    Index states;  ///< Alive at once.
    const Questions& questions;
    Index qubits;  ///< Of the circuit, and so of a state that is saved.
    const ArrayFile* initial_state;
    std::optional<Index> probed_values;  ///< Only for a gradient.
  };

  /// `reserved` is what the host program holds meanwhile.
  Simulation(Runtime& runtime, const Bound& bound, std::uint64_t reserved, bool dry_run);

  Needs needs(const Shape& shape);

  /// Gives `follow` the initial state, or else one whose qubits are all 0. If that one can be
  /// saved, they are in these positions.
  void run(const Shape& shape, std::vector<int> qubit_at, const Follow& follow);
  /// The same for a circuit that does not fork. Returns the state that `follow` leaves.
  State run_and_keep(const Shape& shape, std::vector<int> qubit_at, const Follow& follow);

  /// Pairs the state with its product with a sum of Pauli strings.
  StatePair observe(State& state, std::span<const Term> terms, const std::vector<int>& qubit_of);
  /// Applies the gates to both states, and leaves the sums of their probes in the pair.
  void undo(StatePair& pair, Stretch& gates, bool is_last_use);

  /// For a dry run: all that has been planned happens so many times.
  void multiply_plans(Index times);
  /// How many states a task holds.
  int states_in_a_task() const { return bound_.probed_values ? 2 : 1; }

  bool is_dry() const { return dry_run_; }
  void check_stop() const { runtime_.check_stop(); }
  Index passes() const { return passes_; }
  /// The sum of all plans so far.
  const Statistics& planned() const { return planned_; }

 private:
  class BlockPath;

  bool is_one_task(const Shape& shape) const { return bound_.forks && is_small(shape); }
  void add_small_task(Graph& graph, const Shape& shape, const Follow& follow);
  State start(const Shape& shape, std::vector<int> qubit_at) const;
  Answers advance(State& state, Stretch& gates, const Questions& questions,
                  const std::vector<int>& qubit_of, bool is_last_use);
  /// As few graphs as they fit in. `finish` adds to the last. `are_brief` is as `trust_costs` asks.
  void run_passes(const Shape& shape, Index count, bool are_brief,
                  const std::function<void(Graph&, Index)>& add_pass,
                  const std::function<void(Graph&)>& finish);
  /// None unless the state is asked for.
  std::optional<ArrayOutput> output_for(const Shape& shape) const;
  void prepare(Graph& graph) const;
  void plan_and_run(Graph& graph);

  Runtime& runtime_;
  Bound bound_;
  std::uint64_t reserved_;
  bool dry_run_;
  std::optional<ArrayOutput> file_;
  bool file_is_open_ = false;
  Index passes_ = 0;
  Statistics planned_;
};

}  // namespace outcore::quantum
