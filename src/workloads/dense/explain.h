/// What a dense solve says when it fails, or doubts its result.
#pragma once

#include <functional>
#include <string>

#include "outcore/solve.h"
#include "workloads/dense/survey.h"
#include "workloads/dense/verdict.h"

namespace outcore::dense {

/// `method` is the one that the user has asked for.
std::string explain(const Unsuitable& unsuitable, Scalar scalar, Method method);

/// Calls `solve`, and turns an `Overflow` or a `Distrust` into a `SolveError` about `name`.
/// `method` is Cholesky if no other was allowed.
void explain_failures(const std::string& name, Scalar scalar, const std::function<void()>& solve,
                      Method method = Method::lu);

/// Warns if less than a fifth of the digits are assured. See `Findings::doubt`.
void mention_lost_digits(Runtime& runtime, const std::string& name, Scalar scalar, double doubt);

}  // namespace outcore::dense
