#pragma once

#include "workloads/sparse/graphs/job.h"

namespace outcore::sparse {

/// In one block: the total weight of the edges that leave each vertex. `entries` are transposed, or
/// symmetric. Returns nothing if all weights are equal, and so change no rank. Throws if one is
/// negative.
std::optional<Matrix<double>> sum_weights(const GraphJob& job, const SortedEntries& entries);

}  // namespace outcore::sparse
