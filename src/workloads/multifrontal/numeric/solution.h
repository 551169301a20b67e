/// Solves with the factors, refines the solutions against A, and judges both.
#pragma once

#include <optional>

#include "outcore/solve.h"
#include "workloads/multifrontal/analysis/analysis.h"
#include "workloads/multifrontal/numeric/factor_blocks.h"

namespace outcore::multifrontal {

struct Sides {
  std::string name;             ///< Of the matrix, for messages.
  std::optional<MatrixFile> b;  ///< Without it b = A·1.
  std::optional<Output> output;
  Scalar scalar;  ///< Of the output.
  bool dry_run = false;
};

/// Fills `factors` in the graph of the first solve, and tests whether A is singular. Throws
/// `dense::Breakdown` if Cholesky fails, and the exceptions of `failures.h`.
SolveResult factor_and_solve(Runtime& runtime, const Analysis& analysis,
                             const FactorBlocks& factors, const Sides& sides);

/// The result says nothing of the determinant or the condition. `prepare` adds tasks to the start
/// of the first graph.
SolveResult solve_again(Runtime& runtime, const Analysis& analysis, const FactorBlocks& factors,
                        const Sides& sides, const std::function<void(Graph&)>& prepare = {});

}  // namespace outcore::multifrontal
