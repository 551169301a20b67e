#pragma once

#include "outcore/error.h"

namespace outcore::multifrontal {

struct SingularMatrix : SolveError {
  using SolveError::SolveError;
};

/// The factors are too poor for refinement, so that another method may still succeed.
struct UnstableFactors : SolveError {
  using SolveError::SolveError;
};

}  // namespace outcore::multifrontal
