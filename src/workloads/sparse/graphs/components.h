#pragma once

#include "workloads/sparse/graphs/job.h"

namespace outcore::sparse {

/// In one block: the least vertex of each vertex's weak component.
Matrix<Vertex> find_weak_components(const GraphJob& job, const SparseMatrix& matrix,
                                    const Matrix<Vertex>& degrees);

/// Fills the result's `components` and `largest_component`. Each of `roots` is the least vertex of
/// a component, or a vertex that leads there by falling steps, which it is then replaced with.
void count_components(GraphJob& job, const Matrix<Vertex>& roots);

/// For `GraphJob::note_end`.
PassCost cost_of_joining(const GraphJob& job);

}  // namespace outcore::sparse
