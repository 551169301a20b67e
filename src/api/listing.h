#pragma once

#include <complex>
#include <memory>
#include <optional>

#include "api/vertex_ids.h"
#include "formats/sparse/entry_source.h"

namespace outcore::detail {

struct Engine;

/// A source of entries that is to become a dense matrix. It has no symmetry: Matrix Market files
/// are read by `MarketReader`, in less memory.
struct Listing {
  static constexpr std::uint64_t memory_bytes = 2 * EntrySource::least_bytes;

  /// For a graph it finds the ids, and reads all of an edge list or a DIMACS file to count.
  Listing(Engine& engine, std::string file, std::unique_ptr<EntrySource> opened, SparseRole role);

  /// In the order of the files, and with vertices numbered from 0. `memory` has `memory_bytes`.
  void for_each(const Engine& engine, std::span<std::byte> memory,
                const std::function<void(const Entry&)>& visit) const;

  std::string name;
  std::shared_ptr<const EntrySource> source;
  Extent size;
  std::uint64_t stored;  ///< No more are visited.
  std::optional<VertexIds> ids;
};

}  // namespace outcore::detail
