/// A level is smoothed by a step x += weight · D⁻¹ · (b − A·x) of Jacobi's method. That takes only
/// a product, so its bits do not depend on how the work is shared.
#pragma once

#include "workloads/sparse/krylov/space.h"
#include "workloads/sparse/multigrid/slabs.h"

namespace outcore::sparse {

struct Smoother {
  Vector inverse_diagonal;  ///< D⁻¹, with zeros for empty rows.
  double radius = 2;        ///< About the largest eigenvalue of D⁻¹·A, and seldom below it.
  double weight = 2.0 / 3;
};

/// `pieces` and `a` are the same matrix. If that is not symmetric, D is raised where it does not
/// dominate its row.
Smoother make_smoother(const SetupContext& context, const SlabMatrix& a, const SparseMatrix& pieces,
                       const VectorKind& kind, bool is_symmetric);

}  // namespace outcore::sparse
