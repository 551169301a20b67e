/// Nested dissection (George, SIAM J. Numer. Anal. 10, 1973) of only the top levels, where nearly
/// all of the work of the factors lies. METIS finds the separators, those of one level side by
/// side, and a level set replaces one where it is better. Minimum degree then orders the graph
/// under their constraints, at a fraction of the cost of the lower levels.
#pragma once

#include "workloads/multifrontal/analysis/node_graph.h"

namespace outcore::multifrontal {

/// Loads the plug-in on the first call.
const OrderingLibrary& ordering_library();

/// The workspace of `dissect` itself, and what METIS usually gets by with.
Index dissection_bytes(const NodeCounts& counts);
Index separator_bytes(const NodeCounts& counts);

/// Gives each node the set in which `order_by_degree` is to take it. METIS gets the rest of the
/// pool. Returns false if that is too little.
bool dissect(const Runtime& runtime, Workers& workers, const NodeGraph& graph, Row* sets,
             Pool pool);

}  // namespace outcore::multifrontal
