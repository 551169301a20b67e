/// Opens and checks what an iterative solve is given beside its matrix.
#pragma once

#include "outcore/solve.h"
#include "workloads/sparse/krylov/system.h"

namespace outcore::sparse {

SystemFiles open_system_files(Runtime& runtime, const Input& input, const SolveOptions& options);

/// Throws for an option that is out of range. The result has `max_iterations`, and a `restart` that
/// suits a matrix of that order.
IterationOptions with_defaults(IterationOptions options, Index order);

}  // namespace outcore::sparse
