/// The sparse halves of `solve` and `matmul`.
#pragma once

#include "outcore/error.h"
#include "outcore/solve.h"

namespace outcore::sparse {

/// An iteration has failed, and has written nothing.
struct NotConverged : SolveError {
  NotConverged(const std::string& message, std::string short_cause)
      : SolveError(message), cause(std::move(short_cause)) {}

  std::string cause;  ///< Without the matrix's name, and without advice.
};

/// What `Method::automatic` does when its first method fails.
struct Persistence {
  bool tries_gmres = true;
};

SolveResult solve_iteratively(Runtime& runtime, const Input& a, const SolveOptions& options,
                              const Persistence& persistence = {});

/// `a` is the open `input`. The caller has checked that its columns match the rows of `b`.
RunReport multiply_sparse(Runtime& runtime, const Input& input, const MatrixFile& a,
                          const MatrixFile& b, const Output& output, const RunOptions& options);

}  // namespace outcore::sparse
