#pragma once

#include "workloads/sparse/krylov/method.h"

namespace outcore::sparse {

struct Convergence {
  /// From the best to the worst.
  enum class State : std::uint8_t {
    converged,
    at_rounding,
    cut_off,
    stalled,
    diverged,
    indefinite
  };

  State state = State::converged;
  Index iterations = 0;
  double residual = 0;
  double backward_error = 0;
};

/// Runs a method on one column until the true residual is small, or nothing more can be gained. A
/// method's own estimate drifts from the truth, so each claim is checked, and a false one starts it
/// again. `options` has `max_iterations`.
Convergence converge(System& system, Iteration& method, Index column,
                     const IterationOptions& options, double norm_of_matrix, double epsilon);

}  // namespace outcore::sparse
