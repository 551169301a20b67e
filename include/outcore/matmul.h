/// The product of two matrices in files.
#pragma once

#include <filesystem>

#include "outcore/workload.h"

namespace outcore {

/// Writes A·B to `output`. One-dimensional operands behave as in `numpy.matmul`. A sparse A stays
/// sparse. A product of integers is exact, or else refused.
RunReport matmul(Runtime& runtime, const Input& a, const Input& b, const Output& output,
                 const RunOptions& options = {});

}  // namespace outcore
