/// The dense halves of `solve`, `factor` and `matmul`.
#pragma once

#include "outcore/solve.h"
#include "runtime/factor_files.h"
#include "workloads/common/kept_factors.h"

namespace outcore::dense {

SolveResult solve_directly(Runtime& runtime, const Input& a, const SolveOptions& options);

/// For these two, the options have no B and no output.
workload::KeptFactors keep_factors(Runtime& runtime, const Input& a, const SolveOptions& options);
SolveResult factor_to_file(Runtime& runtime, const Input& a, const SolveOptions& options,
                           const FactorOutput& output);

/// What a dense factor file says of itself. Throws if that makes no sense.
SolveResult describe_file(const FactorFile& file);
SolveResult solve_with_file(Runtime& runtime, const workload::StoredSystem& system);

/// The caller has checked that the columns of `a` match the rows of `b`.
RunReport multiply_dense(Runtime& runtime, const MatrixFile& a, const MatrixFile& b,
                         const Output& output, const RunOptions& options);

}  // namespace outcore::dense
