/// Gradients by the adjoint method: the gates are undone on the last state and on the observable
/// times that state, and each varying gate's derivative is an overlap of the two. See Jones and
/// Gacon, "Efficient calculation of gradients in classical simulations of variational quantum
/// algorithms", arXiv:2009.02823.
#pragma once

#include "workloads/quantum/branches.h"

namespace outcore::quantum {

class Adjoint {
 public:
  Adjoint(const Job& job, Simulation& simulation, Route route);

  /// Uses up `state`, which is the circuit's last. Returns the slopes of <ψ|H|ψ> by the circuit's
  /// matrices, as `Binding::gradient` takes them.
  std::vector<Complex> slopes(State& state, std::vector<Term> observable);

 private:
  /// Takes gates from before instruction `end`, and moves that back.
  Stretch stretch_before(std::size_t& end, std::vector<int>& qubit_of) const;

  const Job& job_;
  Simulation& simulation_;
  Route route_;
  std::size_t first_varying_ = 0;  ///< The instructions before this one need not be undone.
  std::optional<Stretch> stretch_;
};

}  // namespace outcore::quantum
