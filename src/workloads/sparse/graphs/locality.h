#pragma once

#include "workloads/sparse/graphs/job.h"

namespace outcore::sparse {

/// In one block: new numbers for the vertices, by which those of a piece lie close together in the
/// graph. They are the order of a walk around a spanning forest, as in the external search of
/// Mehlhorn and Meyer (ESA 2002). It takes one pass over the edges.
Matrix<Vertex> number_by_locality(const GraphJob& job, const SparseMatrix& matrix);

}  // namespace outcore::sparse
