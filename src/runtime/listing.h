#pragma once

#include <complex>
#include <memory>
#include <optional>

#include "runtime/sparse_input.h"
#include "shuffle/vertex_ids.h"

namespace outcore::detail {

/// An input that lists entries, and that is to become a dense matrix.
struct Listing {
  static constexpr std::uint64_t memory_bytes = SparseInput::reading_bytes;

  explicit Listing(std::shared_ptr<const SparseInput> opened);
  /// For a graph: finds the ids, and reads all of a list of edges to count them.
  void find_vertices();

  /// In the order of the files, with vertices numbered from 0, and each followed by its mirror
  /// image if it has one. `memory` has `memory_bytes`.
  SparseFindings for_each(std::span<std::byte> memory,
                          const std::function<void(const Entry&)>& visit) const;

  std::shared_ptr<const SparseInput> input;
  const EntrySource* source;
  Extent size;
  std::uint64_t stored;  ///< No more are visited.
  bool is_transposed = false;
  std::shared_ptr<const VertexIds> ids;
};

}  // namespace outcore::detail
