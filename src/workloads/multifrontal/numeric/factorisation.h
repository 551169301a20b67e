/// The multifrontal method (Duff and Reid, ACM Trans. Math. Softw. 9, 1983) as tasks.
#pragma once

#include "workloads/multifrontal/analysis/analysis.h"
#include "workloads/multifrontal/numeric/factor_blocks.h"

namespace outcore::multifrontal {

/// Adds the tasks that fill `factors`, in a good order for any budget. `finished` is called after
/// each block of L, so that a substitution can use it while it is in memory.
///
/// A large front is worked off in boxes of `box` × `box` tiles, each of which is assembled and then
/// takes all its updates. The box changes the order of the tasks, and no bit of the result.
template <class T>
void record_factorisation(Runtime& runtime, Graph& graph, const Analysis& analysis,
                          const FactorBlocks& factors, Index box,
                          const std::function<void(const FactorPlace&)>& finished);

/// Adds the tasks that leave the product of all pivots in `total`, on the host.
template <class T>
void record_tally(Runtime& runtime, Graph& graph, const FactorBlocks& factors, PivotTally& total);

}  // namespace outcore::multifrontal
