#pragma once

#include "runtime/factor_files.h"
#include "workloads/dense/refined_factors.h"
#include "workloads/dense/solve_graph.h"

namespace outcore::dense {

/// Writes a dense factor file and, unless this is a rehearsal, publishes it. The factors are used
/// up. `refined` is null if their solutions need no refinement.
template <class T>
void write_factors(const AnyFactors<T>& factors, const Matrix<Wide<T>>& row_sums,
                   const RefinedFactors<T>* refined, const Steps& steps, const FactorOutput& output,
                   const SolveResult& result, const Findings& findings);

}  // namespace outcore::dense
