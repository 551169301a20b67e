/// Splits the first lines of an edge list into titles, a header and edges.
#pragma once

#include "io/edges/edge_columns.h"
#include "outcore/graph_input.h"

namespace outcore::sources {

struct EdgeTable {
  char separator = ' ';                   ///< See `Cells`.
  std::optional<SampleLine> header = {};  ///< It has a cell for each column.
  std::string header_as_written = {};     ///< Empty if it is a comment.
  std::span<const SampleLine> rows = {};
  /// The first row holds names, so only the rest of the file can show that it is no header.
  bool may_start_with_header = false;

  /// The header's cells. They point into it.
  std::vector<std::string_view> names() const;
  /// Without the dictionary that NetworkX puts at the end.
  std::vector<std::string_view> cells_of(const SampleLine& row) const;
  /// Whether some cell of one column is also in the other.
  bool share_a_value(std::size_t one, std::size_t other) const;
};

EdgeTable find_edge_table(const TextSample& sample, const GraphInput& input);

/// Whether the vertices in these two columns are text. A few cells of text among numbers are rather
/// a mistake.
bool has_text_ends(const EdgeTable& table, std::size_t source, std::size_t target);

/// Whether a cell of this line is like `"007"`, which is a name and not the number 7.
bool is_quoted_code(std::string_view line, std::string_view cell);

[[noreturn]] void refuse_as_edge(const LinePlace& place, std::string_view line,
                                 const std::string& cause);

}  // namespace outcore::sources
