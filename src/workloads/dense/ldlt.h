/// Right-looking tiled LDLᵀ (Becker, Baboulin and Dongarra, PPAM 2011). Each diagonal tile is
/// factored with rook pivoting, in blocks of 1 x 1 and 2 x 2.
///
/// Pivots from other tiles would cost a pass over the whole matrix for each column of tiles.
/// Without them the tasks are Cholesky's, but a diagonal tile may be singular, or nearly so. So
/// these factors are only used with refinement: see `refined_solve.h`.
#pragma once

#include "workloads/dense/triangles.h"

namespace outcore::dense {

/// Factors the lower triangle of `factors.a` in place, and sets their `swaps` and `inverse_of_d`.
/// The graph may throw `Breakdown`.
template <class T>
void factor_ldlt(Runtime& runtime, Graph& graph, const Triangles<T>& factors);

}  // namespace outcore::dense
