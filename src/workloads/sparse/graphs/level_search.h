#pragma once

#include "workloads/sparse/graphs/frontier.h"

namespace outcore::sparse {

/// Breadth-first search, a level at a time on all workers. It fills `levels`, and a task takes at
/// most `room` beside those. If that does not hold the graph, each level has to read its pieces
/// again. The search then stops after the first levels, and returns that of its frontier.
std::optional<Level> search_by_levels(const GraphJob& job, const SparseMatrix& matrix,
                                      const Matrix<Vertex>& degrees, const Matrix<Level>& levels,
                                      Vertex source, std::uint64_t room);

}  // namespace outcore::sparse
