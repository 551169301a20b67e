/// The solve for a matrix on which plain LU cannot be trusted: it equilibrates A, factors it again,
/// and refines the solution. It runs many graphs, and the factors stay between them.
///
/// A few random probes are refined before B. If their corrections do not shrink, or if rounding A's
/// elements would change their first digit, the matrix counts as singular. A sparse pattern can
/// defeat equilibration, so before that is final the probes' solutions serve as new scales for the
/// columns (Skeel, J. ACM 26, 1979).
#pragma once

#include "workloads/dense/solve_graph.h"

namespace outcore::dense {

/// Writes the system's output. It may throw `Breakdown`, `Overflow` or `Distrust`.
void solve_carefully(const Steps& steps, const System& system, Findings& findings);

}  // namespace outcore::dense
