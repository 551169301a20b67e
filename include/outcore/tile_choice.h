/// Chooses a graph's tile from the budget and the machine.
#pragma once

#include <functional>

#include "outcore/graph.h"

namespace outcore {

/// Declares arrays that are cut into `tile`, and adds their tasks to the graph.
using RecordTiled = std::function<void(Graph&, Extent tile)>;

/// The square tile, at most `longest_side` wide, with which the graph of `record` fits the budgets
/// and is predicted to end soonest. The built-in workloads choose theirs by the same search.
///
/// `record` is called for several tiles, with graphs that never run. Call it once more with the
/// result, on a graph of your own. The choice is pinned as by `Runtime::pin`. If no tile fits, it
/// throws a `BudgetError` with the least budget that would do.
Extent choose_tile(Runtime& runtime, Index longest_side, const RecordTiled& record);

}  // namespace outcore
