#include "workloads/dense/explain.h"

#include <fmt/core.h>

#include "outcore/error.h"
#include "support/scalars.h"
#include "workloads/dense/residual.h"

namespace outcore::dense {
namespace {

std::string cause_of(const Distrust& distrust, Scalar scalar, Method method) {
  const bool single = precision_of(scalar) == Precision::float32;
  if (distrust.cause == Distrust::Cause::singular) {
    return fmt::format(
        "the matrix is singular, or so nearly singular that no digit of the solution can be "
        "trusted{}",
        single ? " in single precision; try --precision double" : "");
  }
  if (method == Method::cholesky)
    return "the solution is not accurate: its backward error is far above rounding; try --method "
           "lu";
  return fmt::format(
      "the solution is not accurate: even after scaling and refinement its backward error is far "
      "above rounding. The matrix is singular, or the solution is too small for the working "
      "precision; try {}",
      single ? "--precision double" : "to rescale the system");
}

}  // namespace

std::string explain(const Unsuitable& unsuitable, Scalar scalar, Method method) {
  using Cause = Unsuitable::Cause;
  if (!unsuitable.only_for_cholesky()) {
    return fmt::format(
        "the sum of magnitudes in row {} (counting from 1) is too {} for the working precision; "
        "rescale the matrix{}",
        unsuitable.row, unsuitable.cause == Cause::too_large ? "large" : "small",
        precision_of(scalar) == Precision::float32 ? ", or try --precision double" : "");
  }
  if (unsuitable.cause == Cause::diagonal_not_positive) {
    return fmt::format(
        "Cholesky needs a positive definite matrix, but the diagonal element in "
        "column {} (counting from 1) is not positive; try --method lu",
        unsuitable.row);
  }
  return fmt::format(
      "the matrix is {1} needs: row {0} differs from column {0} (counting from 1); try --method lu",
      unsuitable.row,
      method == Method::ldlt ? "neither symmetric nor Hermitian, as LDLT"
                             : "not symmetric (Hermitian, if complex), as Cholesky");
}

void explain_failures(const std::string& name, Scalar scalar, const std::function<void()>& solve,
                      Method method) {
  try {
    solve();
  } catch (const Overflow&) {
    throw SolveError(name +
                     ": the solution overflows: the matrix is singular to working precision, or "
                     "the right-hand side is too large for it");
  } catch (const Distrust& distrust) {
    throw SolveError(name + ": " + cause_of(distrust, scalar, method));
  }
}

void mention_lost_digits(Runtime& runtime, const std::string& name, Scalar scalar, double doubt) {
  if (doubt < std::pow(epsilon_of(scalar), 0.2)) return;
  const double digits = std::max(1.0, std::floor(-std::log10(doubt)));
  runtime.warn(fmt::format("{} is nearly singular: the solution may have only {} correct digit{}",
                           name, digits, digits > 1 ? "s" : ""));
}

}  // namespace outcore::dense
