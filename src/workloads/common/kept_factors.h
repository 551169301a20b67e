/// What dense and sparse factors share when they are kept for later solves.
#pragma once

#include <functional>

#include "io/factors/factor_file.h"
#include "outcore/solve.h"

namespace outcore::workload {

/// Factors that lie on their runtime's scratch.
struct KeptFactors {
  SolveResult result;
  /// The caller has checked that B has the rows of A.
  std::function<void(Runtime&, const MatrixFile& b, const Output&)> solve;
};

/// A solve with a factor file. The caller has checked that B has the rows of A.
struct StoredSystem {
  std::shared_ptr<const FactorFile> file;
  std::optional<MatrixFile> b;  ///< Without it b = A·1.
  std::optional<Output> output;
  RunOptions run;
};

/// Sets the facts that every factor file has. `kind` is `dense` or `sparse`.
void note_result(FactorDirectory& directory, std::string_view kind, const SolveResult& result);

/// What those facts say. `run` has only the type of the solutions, and the size of one.
SolveResult result_in(const FactorFile& file);

/// One of the four types in which workloads compute.
Scalar scalar_in(const FactorFile& file, std::string_view fact);

}  // namespace outcore::workload
