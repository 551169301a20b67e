/// Sparse factors that outlast their solve: on scratch, or in a factor file. docs/factors.md gives
/// the file's format.
#pragma once

#include "runtime/factor_files.h"
#include "workloads/common/kept_factors.h"

namespace outcore::multifrontal {

workload::KeptFactors keep_factors(Runtime& runtime, const Input& a, const SolveOptions& options);

SolveResult factor_to_file(Runtime& runtime, const Input& a, const SolveOptions& options,
                           const FactorOutput& output);

/// What the file's facts say.
SolveResult describe_file(const FactorFile& file);

SolveResult solve_with_file(Runtime& runtime, const workload::StoredSystem& system);

}  // namespace outcore::multifrontal
