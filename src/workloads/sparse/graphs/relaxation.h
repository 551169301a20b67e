/// Shortest paths from one source, on as many pieces at a time as there is room for.
///
/// A task runs Dijkstra's algorithm as far as its own pieces reach. A vertex of another piece whose
/// label falls stays *pending*, and a later task starts from there. So a piece is read for each
/// time that a shortest path comes back to it, and not for each step of the path. The labels end as
/// the least that any order of relaxing gives, so their bits do not depend on the room.
#pragma once

#include "workloads/sparse/graphs/frontier.h"

namespace outcore::sparse {

/// Goes on from the vertices whose label is `frontier`. Those with a lower one have been expanded.
/// With `may_give_up`, it returns false if the paths keep leaving the pieces that it holds.
template <class Label>
bool relax(const GraphJob& job, const SparseMatrix& matrix, const Matrix<Label>& labels,
           Label frontier, std::uint64_t room, bool may_give_up);

}  // namespace outcore::sparse
