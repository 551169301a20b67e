/// The choices of a solve that follow from the budget.
#pragma once

#include "workloads/common/tile_choice.h"
#include "workloads/dense/refined_solve.h"

namespace outcore::dense {

/// All the arguments must outlive the result.
workload::TileProblem solve_problem(Runtime& runtime, const System& system, Method method,
                                    Findings& findings);

/// The same for `solve_with_refinement`. Its graph is a rehearsal.
workload::TileProblem refined_problem(Runtime& runtime, const System& system, Attempt attempt,
                                      Findings& findings);

}  // namespace outcore::dense
