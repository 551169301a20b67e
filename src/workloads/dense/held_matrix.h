#pragma once

#include "workloads/common/held_matrix.h"

namespace outcore::dense {

/// Reads a dense matrix into tiles. Its products run on the CPU.
std::unique_ptr<workload::HeldMatrix> hold(Runtime& runtime, const MatrixFile& a, Scalar scalar,
                                           std::optional<Index> tile);

}  // namespace outcore::dense
