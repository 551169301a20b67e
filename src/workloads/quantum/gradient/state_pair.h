/// The tasks of the adjoint method. They work on a state ψ and on λ, which starts as the observable
/// times ψ, and has the same layout.
#pragma once

#include "workloads/quantum/pauli_product.h"
#include "workloads/quantum/readout/paulis.h"

namespace outcore::quantum {

class StatePair {
 public:
  /// The terms are over wires, and their coefficients' magnitudes add up to 1 at most.
  StatePair(Runtime& runtime, State& state, std::span<const Term> terms,
            const std::vector<int>& qubit_of);

  /// The passes that compute λ.
  Index first_passes() const { return std::ssize(rounds_); }
  void add_first_pass(Graph& graph, Index number) const;

  /// That for which the gates must be staged.
  const Shape& shape() const { return shape_; }
  Layout& layout() { return state_.layout; }

  /// Starts sums for the probes of some passes.
  void start_sums(Index values);
  /// Applies the pass to both states. It must outlive the run of the tasks.
  void add_pass(Graph& graph, const Pass& pass) const;
  void fetch_sums(Graph& graph);
  /// After the run of that graph.
  std::vector<Complex> sums() const;

  void discard(Graph& graph) const;

 private:
  Runtime& runtime_;
  State& state_;
  State image_;
  Shape shape_;
  std::vector<Pauli> paulis_;  ///< Over positions.
  std::vector<double> coefficients_;
  std::vector<Round> rounds_;
  /// A row for each rank, so that none waits for another.
  std::optional<Matrix<FixedPoint>> sums_;
  std::vector<FixedPoint> fetched_;
};

}  // namespace outcore::quantum
