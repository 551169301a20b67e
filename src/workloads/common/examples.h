/// `outcore generate`: matrices and graphs to try things on.
#pragma once

#include <cstdint>
#include <filesystem>

#include "outcore/workload.h"

namespace outcore {

enum class RandomMatrix {
  spd,      ///< Symmetric, uniform in [-1, 1) off the diagonal and `order` on it.
  general,  ///< Uniform in [-1, 1).
};

/// Writes a random real matrix that depends only on `kind`, `order` and `seed`.
RunReport generate(Runtime& runtime, RandomMatrix kind, Index order, std::uint64_t seed,
                   const Output& output, const RunOptions& options = {});

enum class SparseExample {
  poisson3d,  ///< The 7-point Laplacian on a cube of `size`³ points: 6 on the diagonal, -1 off it.
  rmat,       ///< The Graph 500 graph on 2^`size` shuffled vertices, with 16 edges for each.
};

struct GeneratedSparse {
  RunReport run;
  std::uint64_t entries = 0;  ///< As the file lists them.
};

/// Writes a `.mtx` or `.npz` file, or an edge list. It depends only on `kind`, `size` and `seed`.
GeneratedSparse generate(Runtime& runtime, SparseExample kind, Index size, std::uint64_t seed,
                         const std::filesystem::path& output, const RunOptions& options = {});

}  // namespace outcore
