/// How long a sparse input takes on its way into blocks, for dry runs.
#pragma once

#include "runtime/sparse_file.h"

namespace outcore {

/// What a workload does with its entries before they are in blocks.
struct Preparation {
  SparseFile::Direction direction = SparseFile::Direction::as_given;
  std::uint64_t entries = 0;  ///< With the mirror images that the direction adds.
  bool counts_degrees = false;
  bool renumbers = false;
};

double seconds_to_prepare(const SparseFile& file, const Preparation& preparation);

/// For work that takes as long as moving `bytes` through a core, on one worker or on all of them.
double seconds_for(Runtime& runtime, double bytes, bool is_parallel);

}  // namespace outcore
