#pragma once

#include <complex>
#include <memory>
#include <optional>

#include "io/entries/entry_source.h"
#include "runtime/vertex_ids.h"

namespace outcore::detail {

struct Engine;

/// A source of entries that is to become a dense matrix.
struct Listing {
  static constexpr std::uint64_t memory_bytes = 2 * EntrySource::least_bytes;

  /// Throws unless the budget has room for that many bytes on the heap.
  using RequireHeap = std::function<void(std::uint64_t)>;

  Listing(std::string file, std::unique_ptr<EntrySource> opened);
  /// For a graph: finds the ids, and reads all of a list of edges to count them.
  void find_vertices(Engine& engine, const RequireHeap& require_heap);

  /// In the order of the files, with vertices numbered from 0, and each followed by its mirror
  /// image if it has one. `memory` has `memory_bytes`.
  void for_each(const Engine& engine, std::span<std::byte> memory,
                const std::function<void(const Entry&)>& visit) const;

  std::string name;
  std::shared_ptr<const EntrySource> source;
  Extent size;
  std::uint64_t stored;  ///< No more are visited.
  bool is_transposed = false;
  std::shared_ptr<const VertexIds> ids;
};

}  // namespace outcore::detail
