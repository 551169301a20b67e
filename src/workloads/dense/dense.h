/// The dense halves of `solve` and `matmul`.
#pragma once

#include "outcore/solve.h"

namespace outcore::dense {

SolveResult solve_directly(Runtime& runtime, const Input& a, const SolveOptions& options);

/// The caller has checked that the columns of `a` match the rows of `b`.
RunReport multiply_dense(Runtime& runtime, const MatrixFile& a, const MatrixFile& b,
                         const Output& output, const RunOptions& options);

}  // namespace outcore::dense
