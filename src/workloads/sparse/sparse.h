/// The sparse halves of `solve` and `matmul`.
#pragma once

#include "outcore/solve.h"

namespace outcore::sparse {

SolveResult solve_iteratively(Runtime& runtime, const Input& a, const SolveOptions& options);

/// `a` is the open `input`. The caller has checked that its columns match the rows of `b`.
RunReport multiply_sparse(Runtime& runtime, const Input& input, const MatrixFile& a,
                          const MatrixFile& b, const Output& output, const RunOptions& options);

}  // namespace outcore::sparse
