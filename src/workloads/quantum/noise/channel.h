/// A quantum channel, in the form in which trajectories are drawn from it. Each Kraus operator has
/// a least probability whatever the state, so most shots pick theirs with no look at the state. See
/// Isakov and others, "Simulations of quantum circuits with approximate noise using qsim and Cirq",
/// arXiv:2111.02396.
#pragma once

#include "workloads/quantum/qasm/unitary.h"
#include "workloads/quantum/readout/dealer.h"

namespace outcore::quantum {

class Channel {
 public:
  struct Operator {
    std::vector<std::complex<double>> matrix;  ///< As a gate's. It keeps the mean norm of states.
    bool is_identity = false;
    /// Its probability is at least `least`, and at most `most`. `mean` is that over all states.
    double least = 0;
    double most = 0;
    double mean = 0;
    double rest = 0;  ///< What it and the operators before it leave of 1, at their least.
    std::vector<double> weights = {};  ///< In its probability, those of the channel's `paulis`.
  };

  /// They have the same size, and the sum of their K†K is close to the identity.
  explicit Channel(const std::vector<qasm::Unitary>& kraus);

  bool does_nothing() const { return operators.size() == 1 && operators[0].is_identity; }

  /// Adds an outcome, whose value is an operator's number, for those shots that need no look at the
  /// state. Returns how many are left.
  Index draw_blindly(Dealer& dealer, Index shots, std::vector<Outcome>& outcomes) const;
  /// Of each operator, in a state that has these answers for `paulis`.
  std::vector<double> probabilities(const Answers& answers) const;
  /// Adds the shots that were left. The probabilities are known to a share of `rounding`.
  void draw_rest(Dealer& dealer, Index shots, std::vector<double> chances, double rounding,
                 std::vector<Outcome>& outcomes) const;

  std::uint32_t qubits = 0;
  std::vector<Operator> operators;  ///< The likeliest first.
  std::vector<Pauli> paulis;        ///< Over its own qubits. The identity is not among them.
};

}  // namespace outcore::quantum
