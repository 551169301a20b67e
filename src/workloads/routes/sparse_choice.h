/// `Method::automatic` for a sparse matrix: dense factors, sparse factors or iteration.
#pragma once

#include <string>

#include "outcore/solve.h"

namespace outcore {

/// Whether the matrix is sparse, and no option settles what is done with it.
bool leaves_choice(const MatrixFile& a, const SolveOptions& options);

/// Why dense factors suit a sparse file whatever its entries are, or else nothing.
std::string reason_for_dense(Runtime& runtime, const Input& a);

/// Whether dense factors are a tolerable last resort.
bool may_end_dense(const MatrixFile& a);

/// Takes the method that is predicted to be the fastest, and others if that one fails.
SolveResult solve_by_cost(Runtime& runtime, const Input& a, const SolveOptions& options);

}  // namespace outcore
