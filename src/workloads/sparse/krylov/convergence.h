#pragma once

#include "workloads/sparse/krylov/method.h"
#include "workloads/sparse/krylov/scaling.h"

namespace outcore::sparse {

struct Convergence {
  /// From the best to the worst.
  enum class State : std::uint8_t {
    converged,
    at_rounding,
    cut_off,
    stalled,
    hidden,  ///< Both residuals are small, but cannot show the equations in the ties.
    diverged,
    indefinite
  };

  State state = State::converged;
  Index iterations = 0;
  double residual = 0;
  double scaled_residual = 0;
  double backward_error = 0;
};

/// The residual that a method keeps, and the one whose norm it estimates.
enum class ResidualKind : std::uint8_t {
  plain,           ///< Both are b − Ax.
  scaled,          ///< Both have their rows divided by the rows' sizes.
  scaled_estimate  ///< It keeps the first kind, and estimates the second.
};

struct Goal {
  double tolerance;
  /// The method goes on to this, which is at most the tolerance, as far as rounding lets it.
  double aim;
  Index max_iterations;
  IterationLog log;
  double epsilon;
  double norm;  ///< ‖A‖∞.
  Balance balance;
  ResidualKind residual_kind = ResidualKind::plain;
};

/// Runs a method on the columns of one panel until each one's true residual is small, both as it is
/// and with scaled rows. A method's own estimate drifts from the truth, so each claim is checked,
/// and a false one starts it again. A column ends `at_rounding` as soon as rounding explains what
/// is left.
std::vector<Convergence> converge(System& system, Iteration& method, Index panel, const Goal& goal);

/// Goes on with those of a panel's `columns` that are `at_rounding`, for as long as fresh starts
/// gain anything. If only the rows' sizes then keep a residual above the tolerance, that column has
/// converged.
void polish(System& system, Iteration& method, Index panel, const Goal& goal,
            std::span<Convergence> columns);

}  // namespace outcore::sparse
