/// The solve with factors that are quick to find, but too rough to be used as they are: those in
/// single precision for a result in double (Langou et al., SC 2006), and LDLᵀ with pivots from its
/// diagonal tiles alone. Refinement brings the backward error down to rounding, or else the solve
/// fails, and its caller turns to other factors.
///
/// A few random probes are refined along with B. Their corrections shrink only if A is regular,
/// whereas a B that lies in the range of a singular A could be solved for all the same.
#pragma once

#include "workloads/dense/solve_graph.h"

namespace outcore::dense {

/// The factors with which to try it.
struct Attempt {
  Method method;
  Precision precision;
  bool is_rotated = false;  ///< See `rotation.h`.
};

/// Writes the system's output. It may throw `Unsuitable`, `Breakdown`, `Overflow` or `Distrust`.
/// The system is not empty. Except for LU, tiles are square.
void solve_with_refinement(const Steps& steps, const System& system, const Attempt& attempt,
                           Findings& findings);

}  // namespace outcore::dense
