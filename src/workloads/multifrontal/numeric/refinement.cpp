#include "workloads/multifrontal/numeric/refinement.h"

#include <cmath>
#include <utility>

namespace outcore::multifrontal {
namespace {

double worst_of(std::span<const Measure> columns, double Measure::*member) {
  double worst = 0;
  for (const Measure& column : columns) worst = std::max(worst, column.*member);
  return worst;
}

bool has_overflowed(std::span<const Measure> columns) {
  return std::isinf(worst_of(columns, &Measure::largest_unknown)) ||
         std::isinf(worst_of(columns, &Measure::largest_residual));
}

}  // namespace

bool Refinement::note_error(double error) {
  constexpr Index most_solves = 100;
  constexpr Index most_idle_solves = 12;
  const bool has_halved = error <= least_error_ / 2;
  if (error > least_error_ / 8) state_ = State::accelerating;
  if (has_halved) least_error_ = error;
  idle_solves_ = has_halved ? 0 : idle_solves_ + 1;
  if (solves_ >= most_solves || idle_solves_ >= most_idle_solves) state_ = State::stalled;
  return has_halved;
}

void Refinement::judge_solutions(std::span<const Measure> columns) {
  // A row of many terms has a rounding error above the aim in its residual alone.
  constexpr double aim = 1e-13;
  constexpr double good = 1e-12;
  ++solves_;
  if (has_overflowed(columns)) {
    state_ = State::overflowed;
    return;
  }
  const double componentwise = worst_of(columns, &Measure::componentwise);
  const double relaxed = worst_of(columns, &Measure::relaxed);
  const bool improves = componentwise <= std::exchange(last_componentwise_, componentwise) / 2;
  // Where only negligible rows are left, a Krylov method would not see them.
  const bool has_halved = relaxed > aim && note_error(relaxed);
  // Rows that are negligible only once the system is scaled may take a few more steps to improve.
  constexpr Index patience = 12;
  const bool may_rest = worst_of(columns, &Measure::evident) <= good || solves_ >= patience;
  if (componentwise <= aim || (relaxed <= good && !improves && !has_halved && may_rest) ||
      (relaxed <= tolerable && (state_ == State::stalled || idle_solves_ >= 3)))
    state_ = State::solved;
}

void Refinement::judge_probes(std::span<const Measure> columns, double scaled_norm) {
  constexpr double small_residual = 1e-2;
  constexpr double vanished = 1e-8;
  const auto is_null = [&](const Measure& column) {
    return column.scaled_residual <= 2 * 0x1p-52 * scaled_norm * column.scaled_solution &&
           column.scaled_solution > vanished * first_solution_;
  };
  const double residual = worst_of(columns, &Measure::scaled_residual);
  const double solution = worst_of(columns, &Measure::scaled_solution);
  const bool is_first = ++solves_ == 1;
  if (is_first) first_solution_ = solution;
  if (has_overflowed(columns) || std::isinf(solution) ||
      (!is_first && std::ranges::any_of(columns, is_null))) {
    state_ = State::singular;
  } else if (is_first ? residual <= small_residual : solution <= vanished * first_solution_) {
    state_ = State::solved;
  } else if (!is_first) {
    note_error(residual);
  }
}

}  // namespace outcore::multifrontal
