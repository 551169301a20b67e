/// Sparse matrices and graphs to try things on.
#pragma once

#include <cstdint>
#include <filesystem>

#include "outcore/workload.h"

namespace outcore {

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
