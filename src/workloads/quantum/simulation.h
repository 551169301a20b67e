/// Turns gates and questions into graphs, and runs them.
#pragma once

#include "workloads/quantum/readout/questions.h"
#include "workloads/quantum/state.h"

namespace outcore::quantum {

class Simulation {
 public:
  /// More gates than this are staged in turns, which bounds the memory of staging.
  static constexpr Index most_gates = 8192;

  /// The most that any one step of a circuit asks.
  struct Bound {
    Index gates;
    Index states;  ///< Alive at once.
    const Questions& questions;
  };

  /// `reserved` is what the host program holds meanwhile.
  Simulation(Runtime& runtime, const Bound& bound, std::uint64_t reserved, bool dry_run);

  Needs needs(const Shape& shape) const;

  /// Applies the gates, and answers the questions. `qubit_of` says which of the state's qubits each
  /// wire is. A dry run answers nothing.
  Answers advance(State& state, std::vector<Gate> gates, const Questions& questions,
                  const std::vector<int>& qubit_of, bool is_last_use);

  bool is_dry() const { return dry_run_; }
  Index passes() const { return passes_; }
  /// The sum of all plans so far.
  const Statistics& planned() const { return planned_; }

 private:
  void prepare(Graph& graph) const;
  void carry_out(Graph& graph, const Questions& questions);

  Runtime& runtime_;
  Bound bound_;
  std::uint64_t reserved_;
  bool dry_run_;
  bool file_is_open_ = false;
  Index passes_ = 0;
  Statistics planned_;
};

}  // namespace outcore::quantum
