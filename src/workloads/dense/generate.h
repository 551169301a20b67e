/// Random matrices to try things on.
#pragma once

#include <cstdint>

#include "outcore/workload.h"

namespace outcore {

enum class RandomMatrix {
  spd,      ///< Symmetric, uniform in [-1, 1) off the diagonal and `order` on it.
  general,  ///< Uniform in [-1, 1).
};

/// Writes a random real matrix that depends only on `kind`, `order` and `seed`.
RunReport generate(Runtime& runtime, RandomMatrix kind, Index order, std::uint64_t seed,
                   const Output& output, const RunOptions& options = {});

}  // namespace outcore
