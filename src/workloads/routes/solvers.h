/// The dense and the iterative solver, each on the processors on which it is faster.
#pragma once

#include "workloads/sparse/sparse.h"

namespace outcore {

SolveResult solve_densely(Runtime& runtime, const Input& a, const SolveOptions& options);
SolveResult solve_by_iteration(Runtime& runtime, const Input& a, const SolveOptions& options,
                               const sparse::Persistence& persistence = {});

}  // namespace outcore
