/// The sizes of a sparse workload's blocks, and the budget that they need. None follows from the
/// budget, so the bits of a result do not either.
#pragma once

#include <functional>

#include "outcore/graph.h"
#include "outcore/workload.h"
#include "runtime/needs.h"
#include "runtime/sparse_file.h"

namespace outcore::sparse {

struct Blocking {
  Extent size;
  Extent tile;  ///< A graph's columns are all in one.
  std::uint64_t piece_entries = 0;
  std::uint64_t value_bytes = 0;
  /// The values are the lengths of edges. They may be zero or infinite, so no piece is a band.
  bool has_lengths = false;

  /// With no `value_bytes` it is a graph's.
  Blocking(const Runtime& runtime, Extent matrix, std::uint64_t bytes_of_value,
           std::optional<Index> rows);

  Index strips() const { return Tiling{size, tile}.grid().rows; }
  Index col_tiles() const { return Tiling{size, tile}.grid().cols; }
  std::uint64_t most_pieces(std::uint64_t entries) const {
    return strips() + entries / piece_entries;
  }
  std::uint64_t most_piece_bytes() const;
  /// Of a task that makes a piece, beside the sorted entries.
  std::uint64_t room_to_build() const;
};

/// In whole pages, as blocks are.
constexpr std::uint64_t block_bytes(std::uint64_t bytes) { return (bytes / 4096 + 1) * 4096; }

/// Upper bounds for all of a workload's graphs, known before its matrix is.
struct Requirements {
  Requirements(Runtime& owner, const SparseFile& file)
      : runtime(owner), reading_bytes(file.header().heap_bytes) {}

  Runtime& runtime;
  std::uint64_t reading_bytes;
  std::uint64_t plan_bytes = 0;
  std::uint64_t host_task = 0;
  std::uint64_t device_task = 0;
  /// Adds the loads and saves of dense files.
  std::function<void(Graph&)> record_files = {};

  /// For that many tasks and blocks, and for operands beyond a few for each task.
  void add_plan(std::uint64_t tasks, std::uint64_t blocks, std::uint64_t operands = 0);
  /// For the products of all pieces with `panels` vectors.
  void add_products(const Blocking& blocking, std::uint64_t entries, std::uint64_t panels);
};

Needs measure(const Requirements& requirements);
/// Throws `BudgetError` unless they fit.
Needs require(const Requirements& requirements);

/// The least that a product takes at once of the tiles that a piece needs.
constexpr std::uint64_t least_slots = 4;

}  // namespace outcore::sparse
