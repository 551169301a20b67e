#pragma once

#include "workloads/quantum/kernels/sweep.h"
#include "workloads/quantum/staging/gate.h"

namespace outcore::quantum {

/// Gives the sweep the steps for gates over its words. Diagonal gates wait as long as they can, and
/// then share steps.
void add_steps(Sweep& sweep, const std::vector<Gate>& gates);

}  // namespace outcore::quantum
