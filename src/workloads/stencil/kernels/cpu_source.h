#pragma once

#include <string>

#include "workloads/stencil/kernels/ring.h"

namespace outcore::stencil {

/// The most cells of a row in one call.
constexpr Index longest_row = 4096;

struct Call {
  Box cells;
  Cell placement;
  Index step;
  Index row;      ///< Of the series.
  Index is_last;  ///< Whether the step ends its pass.
  const double* coefficients;
  /// Gets a tap's values in C order. Its rows are padded to whole vectors of the grid, with values
  /// that change no total.
  void* out = nullptr;
};

/// Computes a stage, an initial value or a tap. `cells` may reach past the region up to the next
/// multiple of `granule` along k; the old values are copied there.
using Kernel = void(void* ring, const void* series, const Call* call, const Buffer* buffers);

/// The most terms for `split_sum`.
constexpr Index most_tapped = 4096;

/// A program's compiled code.
struct Kernels {
  std::vector<Kernel*> of_operations;
  std::vector<double> coefficients;
  Index lanes = 0;
  /// Makes at most 64 `parts` with the same exact sum as the terms, and returns their count. If it
  /// returns that count's complement, the sum also has all of `rest`, which starts a cache line.
  Index (*split_sum)(const void* terms, Index count, double* rest, double* parts) = nullptr;
  /// NaN if any term is.
  double (*greatest)(const void* terms, Index count) = nullptr;
};

/// Whether the kernel itself fills the ghost cells at the ends of the rows that it streams. Their
/// cache misses then overlap with its own.
bool kernel_wraps_rows(const Program& program, const Operation::Read& read);

/// How many planes its kernel computes at once, to share their loads.
Index planes_together(const Operation& operation);

/// Defines `kernel_N` for each operation N that is over cells.
std::string cpu_source(const Program& program, const RingLayout& layout, Index depth);

}  // namespace outcore::stencil
