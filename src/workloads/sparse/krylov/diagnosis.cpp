#include "workloads/sparse/krylov/diagnosis.h"

#include <fmt/core.h>

#include <cmath>

namespace outcore::sparse {
namespace {

/// Rounding to single precision makes a definite matrix indefinite if it is nearly singular.
bool is_matrix_single(const Diagnosis& of) {
  return std::min(of.working, of.stored) == Precision::float32;
}

std::string advise_on_indefinite(const Diagnosis& of) {
  if (!is_matrix_single(of)) return "try --method minres or gmres";
  return fmt::format("if it should be definite, {}; otherwise try --method minres or gmres",
                     of.stored == Precision::float32 ? "assemble and store it in double precision"
                                                     : "try --precision double");
}

}  // namespace

const char* name_of(Method method) {
  if (method == Method::minres) return "MINRES";
  return method == Method::cg ? "CG" : method == Method::gmres ? "GMRES" : "BiCGSTAB";
}

std::string Diagnosis::cause() const {
  if (at.state == State::indefinite) {
    return fmt::format(
        "{}the matrix is not positive definite, as CG needs, which showed after {} iterations",
        is_matrix_single(*this) ? "rounded to single precision, " : "", at.iterations);
  }
  const std::string residual =
      survey.balance.is_even()
          ? fmt::format("{:.2e}", at.residual)
          : fmt::format("{:.2e} ({:.2e} with the rows scaled)", at.residual, at.scaled_residual);
  if (at.state == State::hidden) {
    return fmt::format(
        "{} did not converge: some rows tie unknowns together with entries {:.0e} times their "
        "others, and a residual of {} is too large to show whether their equations hold",
        name_of(method), survey.balance.contrast_of_ties(), residual);
  }
  if (at.state == State::at_rounding) {
    return fmt::format(
        "{} did not converge: rounding keeps the true residual at {}, above the tolerance of "
        "{:g}",
        name_of(method), residual, tolerance);
  }
  return fmt::format(
      "{} did not converge: {}after {} iterations the residual is {}, and the tolerance {:g}",
      name_of(method),
      at.state == State::stalled    ? "it stalled, and "
      : at.state == State::diverged ? "it diverged, and "
                                    : "",
      at.iterations, residual, tolerance);
}

std::string Diagnosis::advice() const {
  if (at.state == State::indefinite) return advise_on_indefinite(*this);
  if (!std::isfinite(at.residual)) return "rescale the system, or try another method";
  const bool single = working == Precision::float32;
  if (at.state == State::at_rounding)
    return single ? "try --precision double, or a larger --tol" : "try a larger --tol";
  if (at.state == State::hidden)
    return single ? "try --precision double" : "try --method cg or sparse, or a smaller penalty";
  if (uses_multigrid && !has_modes && survey.zeros_on_diagonal == 0)
    return "try --method sparse, or more --max-iterations, or for elasticity the rigid-body "
           "--modes";
  if (survey.zeros_on_diagonal > 0 && !uses_multigrid && method != Method::minres) {
    return fmt::format(
        "{} of the diagonal's elements are zero, which the preconditioners cannot use; try "
        "--method sparse, or more --max-iterations",
        survey.zeros_on_diagonal);
  }
  return fmt::format("try {}another --preconditioner or --method, or more --max-iterations",
                     single ? "--precision double, " : "");
}

bool Diagnosis::may_keep_iterate() const {
  return at.state != State::indefinite && std::isfinite(at.residual);
}

}  // namespace outcore::sparse
