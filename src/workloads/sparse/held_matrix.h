#pragma once

#include "workloads/common/held_matrix.h"

namespace outcore::sparse {

/// Reads a sparse matrix into pieces.
std::unique_ptr<workload::HeldMatrix> hold(Runtime& runtime, const Input& a, Scalar scalar,
                                           std::optional<Index> tile);

}  // namespace outcore::sparse
