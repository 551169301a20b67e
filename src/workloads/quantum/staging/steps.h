#pragma once

#include "workloads/quantum/kernels/sweep.h"
#include "workloads/quantum/staging/gate.h"

namespace outcore::quantum {

/// Gives the sweep the steps for gates over its words. Diagonal gates wait as long as they can, and
/// then share steps. Unless `probed` is null, each varying gate also gets a probe, whose sums start
/// at that count and add to it.
void add_steps(Sweep& sweep, const std::vector<Gate>& gates, std::uint32_t* probed = nullptr);

}  // namespace outcore::quantum
