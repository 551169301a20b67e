/// Turns gates and questions into graphs, and runs them.
#pragma once

#include "runtime/needs.h"
#include "workloads/quantum/small_path.h"
#include "workloads/quantum/state.h"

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
  };

  /// `reserved` is what the host program holds meanwhile.
  Simulation(Runtime& runtime, const Bound& bound, std::uint64_t reserved, bool dry_run);

  Needs needs(const Shape& shape);

  /// Gives `follow` a state whose qubits are all 0. If it can be saved, they are in these
  /// positions.
  void run(const Shape& shape, std::vector<int> qubit_at, const Follow& follow);

  bool is_dry() const { return dry_run_; }
  void check_stop() const { runtime_.check_stop(); }
  Index passes() const { return passes_; }
  /// The sum of all plans so far.
  const Statistics& planned() const { return planned_; }

 private:
  class BlockPath;

  bool is_one_task(const Shape& shape) const { return bound_.forks && is_small(shape); }
  void add_small_task(Graph& graph, const Shape& shape, const Follow& follow);
  Answers advance(State& state, std::vector<Gate> gates, const Questions& questions,
                  const std::vector<int>& qubit_of, bool is_last_use);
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
