#pragma once

#include "workloads/sparse/krylov/space.h"
#include "workloads/sparse/multigrid/slabs.h"

namespace outcore::sparse {

/// The dense factors L·D·U of the last level, without pivoting. If that is symmetric they are
/// positive definite, even where it is singular or indefinite.
class CoarsestFactors {
 public:
  static constexpr Index largest = 300;

  CoarsestFactors(const SetupContext& context, const SlabMatrix& a, Scalar scalar,
                  bool is_symmetric);

  /// Adds the task for x = A⁻¹·b.
  void record_solve(Graph& graph, const Vector& b, const Vector& x, const VectorKind& kind) const;

 private:
  Matrix<double> factors_;  ///< One block, with D⁻¹ on its diagonal.
};

}  // namespace outcore::sparse
