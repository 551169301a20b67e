/// Checksums do not stop a factor file that was made up. These checks keep every index that a solve
/// takes from one within its block. Wrong numbers show in the residual.
#pragma once

#include "io/factors/factor_file.h"
#include "workloads/multifrontal/analysis/analysis.h"
#include "workloads/multifrontal/numeric/factor_blocks.h"

namespace outcore::multifrontal {

bool is_sound(const Outline& outline);

/// Adds tasks that refuse the file unless the matrix, the structures and the pivots are sound. Each
/// counts as changing what it checks, so that no other task can read that first.
void record_checks(Graph& graph, const Analysis& analysis, const FactorBlocks& factors,
                   const FactorFile& file);

}  // namespace outcore::multifrontal
