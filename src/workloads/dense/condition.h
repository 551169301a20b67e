/// An estimate of the 1-norm condition number that costs as few passes over the factors as it can.
///
/// A few probes z, one of ones and the others random, are solved for along with the right-hand
/// sides. With x = A⁻¹z, the estimate of ‖A⁻¹‖₁ is the largest of ‖x‖₁/‖z‖₁ and
///  - after Cholesky, ‖x‖₁‖x‖∞/(zᴴx): the norm of x·xᴴ/(zᴴx), which is Nyström's rank-one
///    approximation of A⁻¹. It needs no further pass.
///  - after LU, ‖A⁻ᴴ sign(x)‖∞: a step of Hager's method (SIAM J. Sci. Stat. Comput. 5, 1984), and
///    a lower bound. It needs one.
/// Both are exact in the case that matters most, where one direction dominates the inverse.
#pragma once

#include <array>

#include "workloads/dense/factors.h"
#include "workloads/dense/survey.h"

namespace outcore::dense {

constexpr Index probe_count = 4;

struct ProbeSums {
  std::array<double, probe_count> probe_norm;
  std::array<double, probe_count> one_norm;
  std::array<double, probe_count> largest;
  std::array<double, probe_count> dot;
  double largest_of_adjoint;

  double rcond(const Norms& norms, bool cholesky) const;
};

template <class T>
class ConditionEstimate {
 public:
  ConditionEstimate(Runtime& runtime, Graph& graph, const Tiling& tiling, Block<Norms> norms);

  /// To be solved for in place.
  Rhs<T> probes() const { return probes_.column(0); }

  /// Follows the solve. The block is set by the last of the tasks.
  Block<ProbeSums> conclude(const Cholesky<T>& factors);
  Block<ProbeSums> conclude(const Lu<T>& factors);

 private:
  void add_up();

  Graph& graph_;
  Block<Norms> norms_;
  Matrix<T> probes_;
  Matrix<ProbeSums> sums_;
};

}  // namespace outcore::dense
