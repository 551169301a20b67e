/// The choices of a solve that follow from the budget.
#pragma once

#include "workloads/common/tile_choice.h"
#include "workloads/dense/solve_graph.h"

namespace outcore::dense {

/// All the arguments must outlive the result.
workload::TileProblem solve_problem(Runtime& runtime, const System& system, Method method,
                                    Findings& findings);

}  // namespace outcore::dense
