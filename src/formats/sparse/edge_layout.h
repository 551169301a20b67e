/// Finds from its first lines how a text file lists edges.
#pragma once

#include "formats/line_reader.h"
#include "toolkit/entries.h"

namespace outcore::sources {

struct EdgeLayout {
  char separator = ' ';  ///< See `Cells`.
  std::size_t source = 0;
  std::size_t target = 1;
  std::size_t value = 2;
  bool value_is_named = false;
  bool has_header = false;
  bool names_next_column = false;  ///< The header has a column after the value's.
  TextPosition body;
  std::uint64_t edges = 0;  ///< A guess.

  bool may_split_values() const { return separator == ',' && !names_next_column; }
};

/// Throws if the file is no edge list, or if its header leaves in doubt which columns are meant.
EdgeLayout find_edge_layout(LineReader& lines, EntryValues values);

/// Whether a line is blank, a comment or a row of empty cells.
bool holds_nothing(std::string_view line);
[[noreturn]] void refuse_as_edge(const LinePlace& place, std::string_view line,
                                 const std::string& cause);

}  // namespace outcore::sources
