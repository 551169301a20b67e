/// Decides, from the measures after each solve with the factors, whether another should follow.
#pragma once

#include <limits>

#include "workloads/multifrontal/numeric/vectors.h"

namespace outcore::multifrontal {

class Refinement {
 public:
  enum class State : std::uint8_t {
    refining,
    accelerating,  ///< Plain refinement has stalled, and a Krylov method has taken over.
    solved,
    stalled,
    overflowed,
    singular,
  };

  /// A solution with a larger error has failed.
  static constexpr double tolerable = 1e-10;

  State state() const { return state_; }
  bool goes_on() const { return state_ <= State::accelerating; }
  /// The solves after the first.
  Index steps() const { return solves_ - 1; }

  /// For right-hand sides.
  void judge_solutions(std::span<const Measure> columns);

  /// For random probes, with elements of about one. A small residual shows that A is regular, since
  /// none is orthogonal to all that A cannot reach. Otherwise the caller sets their right-hand
  /// sides to zero, and goes on from their solutions. Those then either vanish, or become vectors
  /// that A maps to nothing but rounding.
  void judge_probes(std::span<const Measure> columns, double scaled_norm);

 private:
  /// `error` is to be brought down. Returns whether the last solve has halved its least value.
  bool note_error(double error);

  State state_ = State::refining;
  Index solves_ = 0;
  Index idle_solves_ = 0;
  double least_error_ = std::numeric_limits<double>::infinity();
  double last_componentwise_ = std::numeric_limits<double>::infinity();
  double first_solution_ = 0;
};

}  // namespace outcore::multifrontal
