#include "io/edges/vertex_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "io/edges/edge_columns.h"
#include "io/foreign.h"
#include "io/text/cells.h"
#include "io/text/fields.h"
#include "io/text/text_sample.h"
#include "support/text.h"

namespace outcore::sources {
namespace {

/// A name may hold blanks, and between quotes anything.
char separator_after_vertex(std::string_view line) {
  const std::string_view rest = line.substr(line.starts_with('"') ? line.rfind('"') : 0);
  for (const char separator : {'\t', ';', ','}) {
    if (rest.find(separator) != std::string_view::npos) return separator;
  }
  return line.starts_with('"') ? Cells::separator_of(line) : Cells::blanks;
}

bool names_vertices(std::string_view title) {
  constexpr std::array titles{"vertex", "node", "id", "name", "source"};
  return std::ranges::count(titles, lower_case(title)) > 0;
}

bool is_header_of_vertices(const Cells& cells, char separator) {
  if (is_number(cells[0]) || is_number(cells[1])) return false;
  return (cells.size() == 2 && separator != Cells::blanks) || names_vertices(cells[0]);
}

bool names_vertices_last(const Cells& header) {
  return header.size() == 2 && !is_number(header[1]) && !names_vertices(header[0]) &&
         (names_value(header[0]) || names_vertices(header[1]));
}

}  // namespace

void read_vertex_table(const File& file, const std::function<void()>& poll,
                       const std::function<bool(std::string_view, double)>& add) {
  refuse_foreign_format(file);
  LineReader lines(file, poll);
  bool is_first = true;
  bool names_weights = false;
  while (const std::optional<std::string_view> whole = lines.next()) {
    if (holds_nothing(*whole)) continue;
    const std::string_view line = trimmed(*whole);
    const bool may_be_header = std::exchange(is_first, false);
    const char separator = separator_after_vertex(line);
    const Cells cells(line, separator, 3);
    if (cells.size() > 1 && add(line, 1)) continue;
    if (cells.size() > 2) lines.refuse(quote(line) + " is not a vertex with perhaps a weight");
    const std::string vertex = line.starts_with('"') ? undoubled(cells[0]) : std::string(cells[0]);
    if (may_be_header && names_vertices_last(cells))
      lines.refuse(quote(line) + " has the weights first; put the column of vertices first");
    if (may_be_header && is_header_of_vertices(cells, separator) && !add(vertex, 0)) {
      names_weights = cells.size() == 2;
      continue;
    }
    if (cells.size() < 2 && (names_weights || line.ends_with(separator)))
      lines.refuse("the weight of " + quote(vertex) + " is missing");
    const double weight = cells.size() == 2 ? read_real(lines.place(), cells[1], false) : 1;
    if (weight < 0) lines.refuse(fmt::format("the weight {} is negative", weight));
    if (!add(vertex, weight)) lines.refuse(quote(vertex) + " is not a vertex of the graph");
  }
}

}  // namespace outcore::sources
