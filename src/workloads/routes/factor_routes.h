#pragma once

#include "outcore/solve.h"

namespace outcore {

/// `solve`, where a factor file stands for A.
SolveResult solve_with_factor_file(Runtime& runtime, const Input& a, const SolveOptions& options);

}  // namespace outcore
