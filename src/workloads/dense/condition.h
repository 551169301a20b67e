/// An estimate of the 1-norm condition number that costs as few passes over the factors as it can.
///
/// A few probes z, one of ones and the others random, are solved for along with the right-hand
/// sides. With x = A⁻¹z, the estimate of ‖A⁻¹‖₁ is the largest of ‖x‖₁/‖z‖₁ and
///  - after Cholesky, ‖x‖₁‖x‖∞/(zᴴx): the norm of x·xᴴ/(zᴴx), which is Nyström's rank-one
///    approximation of A⁻¹. It needs no further pass.
///  - after LU, ‖A⁻ᴴ sign(x)‖∞: a step of Hager's method (SIAM J. Sci. Stat. Comput. 5, 1984), and
///    a lower bound. It needs one.
/// Both are exact in the case that matters most, where one direction dominates the inverse.
///
/// A second set of probes, in the same tiles, does the same for R·A·C.
#pragma once

#include <array>

#include "workloads/dense/factors.h"
#include "workloads/dense/survey.h"

namespace outcore::dense {

constexpr Index probe_count = 4;

/// One of ones, and then random ones.
double probe_at(Index row, Index probe);

struct ProbeSums {
  std::array<double, probe_count> probe_norm;
  std::array<double, probe_count> one_norm;
  std::array<double, probe_count> largest;
  std::array<double, probe_count> dot;
  double largest_of_adjoint;

  double norm_of_inverse(bool cholesky) const;
};

struct Probes {
  ProbeSums plain;
  ProbeSums scaled;

  double rcond(const Norms& norms, bool cholesky) const;
  /// The condition number of R·A·C.
  double scaled_condition(bool cholesky) const { return scaled.norm_of_inverse(cholesky); }
};

template <class T>
class ConditionEstimate {
 public:
  ConditionEstimate(Runtime& runtime, Graph& graph, const Tiling& tiling, Block<Norms> norms);

  /// Finishes the probes. It must come before the solve.
  void scale_with(const Scales& scales);
  /// To be solved for in place.
  Rhs<T> probes() const { return probes_.column(0); }

  /// Follows the solve. The block is set by the last of the tasks. After LU, `solve_adjoint` adds
  /// those that apply A⁻ᴴ to the probes.
  Block<Probes> conclude(const std::function<void()>& solve_adjoint = {});

 private:
  void add_up();

  Graph& graph_;
  Block<Norms> norms_;
  Matrix<T> probes_;
  std::optional<Scales> scales_;
  Matrix<Probes> sums_;
};

}  // namespace outcore::dense
