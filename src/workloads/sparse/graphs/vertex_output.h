/// What the graph algorithms write of each vertex: a table of text, or arrays.
#pragma once

#include "outcore/graph_algorithms.h"
#include "outcore/kernel.h"
#include "runtime/sparse_file.h"
#include "runtime/stream_output.h"

namespace outcore::sparse {

class GraphJob;

/// What a task reads to make a `VertexNames`: one block, or none.
inline std::vector<Block<std::uint64_t>> blocks_of(const RowIds& ids) {
  return ids.list ? ids.list->column(0) : std::vector<Block<std::uint64_t>>{};
}

/// Gives the id or the name that the input has for a vertex.
class VertexNames {
 public:
  VertexNames(const RowIds& ids, Views<const std::uint64_t> list)
      : ids_(ids), list_(list.size() > 0 ? list[0].data : nullptr) {}

  /// The bits of its id. For a name, the place among the vertices.
  std::uint64_t number(Index vertex) const {
    if (ids_.is_text) return vertex;
    return list_ != nullptr ? list_[vertex] : ids_.first + vertex;
  }
  /// Only for a graph with names.
  std::string_view text(Index vertex) const { return name_in(list_, vertex); }

  /// The vertex that has this id or name, among so many.
  std::optional<Index> find(std::string_view id, Index vertices) const;

  std::string operator()(Index vertex) const;
  /// For a message, and for a table.
  std::string shown(Index vertex) const;
  std::string cell(Index vertex) const;

 private:
  const RowIds& ids_;
  const std::uint64_t* list_;
};

/// `GraphOptions::output` and `GraphOptions::vertices`.
class VertexOutput {
 public:
  /// Checks the names and the folders, and creates nothing.
  VertexOutput(Runtime& runtime, const GraphOptions& options);

  /// Throws if only a vector is written, and its places are not the vertices' ids.
  void refuse_lost_ids(const GraphJob& job) const;
  /// `values` is one block of doubles, or of integers of 32 bits. With `are_vertices`, they are
  /// written as ids or names. `column` is their heading in a table.
  void write(const GraphJob& job, const char* column, const Array& values, bool are_vertices) const;

 private:
  void write_table(const GraphJob& job, const char* column, const Array& values,
                   bool are_vertices) const;

  std::optional<TextOutput> table_;
  char separator_ = ',';
};

}  // namespace outcore::sparse
