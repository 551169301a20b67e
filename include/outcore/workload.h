/// What all built-in workloads share.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "outcore/graph_input.h"
#include "outcore/runtime.h"
#include "outcore/scalar.h"
#include "outcore/statistics.h"

namespace outcore {

/// What every workload takes.
struct RunOptions {
  /// Pins every choice that would follow from the budget, and so the bits of the result.
  std::optional<Index> tile = {};
  /// By default, that of the inputs.
  std::optional<Precision> precision = {};
  /// Plan and predict, but compute and write nothing.
  bool dry_run = false;
};

/// What the workloads on a sparse matrix or a graph add. A dry run's are estimates.
struct SparseReport {
  std::uint64_t nonzeros = 0;
  std::uint64_t matrix_bytes = 0;  ///< In blocks, with its incomplete factors.
  std::uint64_t vector_bytes = 0;
  double read_seconds = 0;  ///< Until it is in blocks.
  double compute_seconds = 0;
};

/// Is told of each iteration, on the calling thread: its number, and the residual or the change.
using IterationLog = std::function<void(Index, double)>;

/// What every workload reports.
struct RunReport {
  Scalar scalar = Scalar::float64;
  Extent size;  ///< Of the result.
  Extent tile;
  std::uint64_t least_memory = 0;
  Statistics planned;
  std::uint64_t least_device_memory = 0;  ///< Zero when no device is in use.
  std::optional<SparseReport> sparse = {};
  std::optional<GraphReading> graph = {};  ///< What was taken from the files of a graph.
};

}  // namespace outcore
