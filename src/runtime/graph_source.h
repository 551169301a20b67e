#pragma once

#include "io/entries/entry_source.h"
#include "runtime/engine.h"
#include "shuffle/name_dictionary.h"

namespace outcore::detail {

/// A graph's files, and how they are taken.
struct GraphSource {
  std::unique_ptr<EntrySource> source;
  GraphReading reading;
};

/// `undirected` is the caller's own option, which `GraphReading` joins with what the files say.
GraphSource open_graph_source(Engine& engine, std::span<const std::filesystem::path> paths,
                              SourceRequest request, bool undirected);

/// What one pass over an edge list shows of its vertices.
struct VertexCensus {
  /// Reads all of it, on one lane.
  static VertexCensus of(const EntrySource& source, std::span<std::byte> memory,
                         const std::function<void()>& poll);

  std::uint64_t most_vertices() const { return names ? names->most_names() : ids.most_vertices(); }

  IdCensus ids;
  std::optional<NameCensus> names = {};
};

/// Reads all of a source that has names, on one lane. Returns the number of its vertices.
std::uint64_t collect_names(const EntrySource& source, std::span<std::byte> memory,
                            const std::function<void()>& poll, NameDictionary& dictionary);

}  // namespace outcore::detail
