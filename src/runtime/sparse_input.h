#pragma once

#include "io/entries/entry_source.h"
#include "runtime/engine.h"
#include "runtime/sparse_file.h"
#include "shuffle/entry_sorter.h"
#include "shuffle/vertex_ids.h"

namespace outcore::detail {

/// An open input that lists entries, and how it is taken. It is the state behind a `SparseFile`.
struct SparseInput {
  /// `undirected` is the caller's own option, which `reading` joins with what the input says.
  SparseInput(std::shared_ptr<Engine> owner, const Inputs& inputs, SourceRequest request,
              bool undirected = false);

  /// Throws unless the budget has room to read it, beside `bytes` on the heap.
  void require_room(std::uint64_t bytes = 0) const;

  /// What a reading on one thread is given.
  static constexpr std::uint64_t reading_bytes = 2 * EntrySource::least_bytes;

  std::shared_ptr<Engine> engine;
  std::string name;
  SparseRole role;
  EntryValues values;
  std::unique_ptr<EntrySource> source;
  GraphReading reading;
  std::optional<VertexCensus> census = {};  ///< Of an edge list, once it has been read.
};

/// The state behind `SortedEntries`. Without a sorter, the input is a folder that was sorted
/// already.
struct Sorted {
  std::shared_ptr<const SparseInput> input;
  Extent size;
  std::uint64_t count = 0;
  bool undirected = false;
  RowIds ids = {};
  std::optional<Matrix<std::byte>> held = {};
  std::unique_ptr<ChunkStore> store = {};
  std::unique_ptr<EntrySorter> sorter = {};

  void visit(std::uint64_t first, std::uint64_t entries, const SortedEntries::Access& access,
             const std::function<void(const Entries&)>& visitor) const;
};

std::shared_ptr<Sorted> sort_input(Runtime& runtime, const std::shared_ptr<SparseInput>& input,
                                   SparseFile::Direction direction, std::uint64_t spare,
                                   const std::function<void()>& check);
std::shared_ptr<Sorted> sort_renumbered(Runtime& runtime, const Sorted& graph,
                                        Block<std::uint32_t> numbers, std::uint64_t spare);

}  // namespace outcore::detail
