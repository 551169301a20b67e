#pragma once

#include "runtime/graph_source.h"
#include "runtime/sparse_file.h"
#include "shuffle/entry_sorter.h"

namespace outcore::detail {

/// The state behind a `SparseFile`.
struct SparseInput {
  std::shared_ptr<Engine> engine;
  std::string name;
  SparseFile::Role role;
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
