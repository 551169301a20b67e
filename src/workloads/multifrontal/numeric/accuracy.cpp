#include "workloads/multifrontal/numeric/accuracy.h"

#include <fmt/core.h>

#include <cmath>

#include "support/scalars.h"
#include "workloads/multifrontal/numeric/front_kernels.h"
#include "workloads/multifrontal/numeric/refinement.h"

namespace outcore::multifrontal {

void Accuracy::note_probes(std::span<const Measure> probes, bool has_perturbed_pivots,
                           SolveResult& result) {
  has_perturbed_pivots_ = has_perturbed_pivots;
  double inverse_norm = 0;
  for (const Measure& probe : probes)
    inverse_norm = std::max(inverse_norm, probe.largest_unknown / probe.largest_side);
  result.rcond = 1 / (outline_.norm * inverse_norm);
  const double rounding = epsilon_of(Scalar::float64) * outline_.scaled_norm;
  for (const Measure& probe : probes.first(VectorTasks<double>::random_probes))
    forward_error_ = std::max(forward_error_, rounding * probe.scaled_solution);
}

void Accuracy::note_solutions(std::span<const Measure> columns, SolveResult& result) {
  for (const Measure& column : columns) {
    const double size = outline_.norm * column.largest_unknown + column.largest_side;
    result.backward_error = std::max(result.backward_error, column.largest_residual / size);
    result.componentwise_error =
        std::max(result.componentwise_error.value_or(0), column.componentwise);
    evident_error_ = std::max(evident_error_, column.evident);
  }
}

void Accuracy::warn(Runtime& runtime, const std::string& matrix, bool is_narrowed) const {
  constexpr double epsilon = epsilon_of(Scalar::float64);
  if (evident_error_ > Refinement::tolerable && !is_narrowed) {
    runtime.warn(fmt::format(
        "{}: it is so badly scaled that some equations hold only to {:.0e} of their terms", matrix,
        evident_error_));
  }
  if (has_perturbed_pivots_ && forward_error_ / epsilon * perturbed_pivot > 0.1)
    runtime.warn(matrix + ": some pivots had to be replaced, so the determinant is not accurate");
  // Above this, less than a fifth of the digits are assured.
  if (forward_error_ < std::pow(epsilon, 0.2)) return;
  const double digits = std::max(1.0, std::floor(-std::log10(forward_error_)));
  runtime.warn(fmt::format("{} is nearly singular: the solution may have only {} correct digit{}",
                           matrix, digits, digits > 1 ? "s" : ""));
}

}  // namespace outcore::multifrontal
