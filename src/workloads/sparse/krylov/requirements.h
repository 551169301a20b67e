/// The memory that an iterative solve needs, known before its matrix is read.
#pragma once

#include "outcore/solve.h"
#include "workloads/sparse/krylov/system.h"
#include "workloads/sparse/matrix/blocking.h"

namespace outcore::sparse {

/// For each right-hand side that is iterating, beside B and X.
Index vectors_of(Method method, const IterationOptions& iteration);

/// How many right-hand sides iterate together: as many as leave half of the room to the matrix.
Index panel_width(const Needs& needs, const SystemFiles& files, Index vectors,
                  std::uint64_t matrix_bytes);

/// `runtime` and `files` must outlive the result.
Requirements requirements_of(Runtime& runtime, const SystemFiles& files, const Blocking& blocking,
                             const SparseFile& a, Method method, const IterationOptions& iteration);

}  // namespace outcore::sparse
