#include "formats/sparse/edge_layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "formats/fields.h"
#include "formats/sparse/cells.h"
#include "formats/text.h"

namespace outcore::sources {
namespace {

constexpr std::size_t most_lines_of_text = 20;
constexpr const char* ids_are_numbers = "vertex ids must be whole numbers";

struct Line {
  std::string text;
  LinePlace place;
  TextPosition start;
};

using Words = std::initializer_list<std::string_view>;

/// The columns that have one of `names`, be it as `From_Node_ID` or as `length (km)`.
std::vector<std::size_t> columns_named(const Cells& header, Words names) {
  std::vector<std::size_t> columns;
  for (std::size_t i = 0; i < header.size(); ++i) {
    std::string name = lower_case(header[i].substr(0, header[i].find_first_of("([")));
    std::erase_if(name, [](char c) { return c == ' ' || c == '_' || c == '-' || c == '.'; });
    for (const std::string_view suffix : {"id", "node", "vertex"}) {
      if (name.size() > suffix.size() && name.ends_with(suffix)) {
        name.resize(name.size() - suffix.size());
      }
    }
    if (std::find(names.begin(), names.end(), name) != names.end()) columns.push_back(i);
  }
  return columns;
}

struct Names {
  explicit Names(const Cells& header)
      : sources(columns_named(header, {"source", "src", "from", "u", "node1", "id1", "vertex1"})),
        targets(columns_named(header, {"target", "dst", "dest", "destination", "tgt", "to", "v",
                                       "node2", "id2", "vertex2"})),
        values(columns_named(header, {"weight", "weights"})) {
    if (values.empty()) {
      values = columns_named(header, {"length", "distance", "dist", "cost", "value", "w"});
    }
  }
  bool has_ends() const { return !sources.empty() && !targets.empty(); }

  std::vector<std::size_t> sources;
  std::vector<std::size_t> targets;
  std::vector<std::size_t> values;
};

Cells cells_of(const Line& line) { return {line.text, Cells::separator_of(line.text)}; }

/// Whether a line is meant as an edge, good or bad, rather than as a title or a header.
bool starts_body(const Line& line, const std::vector<Line>& above) {
  const Cells cells = cells_of(line);
  // Pandas numbers the columns that have no names, after its unnamed index.
  if (above.empty() && (line.text[0] == ',' || line.text[0] == ';') && cells[1] == "0" &&
      cells[2] == "1")
    return false;
  std::size_t first = 0;
  while (first < cells.size() && cells[first].empty()) ++first;
  if (is_number(cells[first])) return true;
  if (above.empty()) return false;
  const Names names(cells_of(above.back()));
  return names.has_ends() && is_number(cells[names.sources[0]]);
}

[[noreturn]] void refuse_header(const Line& header, std::string_view cause) {
  header.place.refuse(fmt::format(
      "the header {} is ambiguous: {}; name one column each source, target and, if any, weight",
      quote(header.text), cause));
}

void choose_columns(const Line& line, const Cells& edge, EntryValues values, EdgeLayout& layout) {
  const Cells header(line.text, layout.separator);
  const Names names(header);
  if (names.sources.size() > 1 || names.targets.size() > 1) {
    refuse_header(line, "several columns could be the same end of an edge");
  }
  if (header.size() == Cells::most &&
      (!names.has_ends() || (names.values.empty() && values != EntryValues::ignored))) {
    refuse_header(line, fmt::format("only the first {} columns are read", Cells::most));
  }
  if (names.has_ends()) {
    layout.source = names.sources[0];
    layout.target = names.targets[0];
    // R leaves the column of row names out of its header.
    if (edge.size() > header.size()) {
      refuse_header(line, layout.separator == ','
                              ? "the first edge has more columns, or a decimal comma"
                              : "the first edge has more columns");
    }
  } else {
    const bool indexed = header[0].empty() || header[0] == "Unnamed: 0";
    layout.source = indexed && header.size() > 2 ? 1 : 0;
    layout.target = layout.source + 1;
    const std::vector<std::size_t> counters = columns_named(header, {"id", "index", "edge"});
    if ((!names.sources.empty() && names.sources[0] != layout.source) ||
        (!names.targets.empty() && names.targets[0] != layout.target) ||
        (!names.values.empty() && names.values[0] <= layout.target) ||
        (header.size() > 2 && counters == std::vector<std::size_t>{0})) {
      refuse_header(line, "the first two columns may not be the ends of an edge");
    }
  }
  if (names.values.size() > 1 && values != EntryValues::ignored) {
    refuse_header(line, "several columns could be the value");
  }
  layout.has_header = true;
  layout.value_is_named = !names.values.empty();
  layout.value =
      layout.value_is_named ? names.values[0] : std::max(layout.source, layout.target) + 1;
  layout.names_next_column = header.size() > layout.value + 1;
}

/// Pandas and R write row names first, and give that column no name. With blanks or tabs, that
/// shows only in a header that is one short, and is indented or stands above quoted names.
bool lacks_name_of_index(const Line& header, const Line& edge) {
  const auto is_indented = [](const Line& line) {
    return line.text[0] == ' ' || line.text[0] == '\t';
  };
  const Cells names(header.text, Cells::blanks);
  const Cells cells(edge.text, Cells::blanks);
  return names.size() > 1 && cells.size() == names.size() + 1 && is_number(cells[1]) &&
         !is_indented(edge) &&
         (is_indented(header) ||
          (edge.text[0] == '"' && std::ranges::count(edge.text, '"') == 2)) &&
         (!is_number(names[0]) || (names[0] == "0" && names[1] == "1"));
}

/// A comment is a header, as `numpy.savetxt` writes one, if it names the ends and fits the edge.
std::optional<Line> header_in(std::optional<Line> comment, const Line& edge) {
  if (!comment) return comment;
  comment->text.erase(0, comment->text.find_first_not_of("#% \t"));
  const Cells names(comment->text, Cells::separator_of(edge.text));
  return Names(names).has_ends() && names.size() == cells_of(edge).size() ? comment : std::nullopt;
}

bool is_spreadsheet_error(std::string_view text) {
  const Words errors{"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"};
  return std::ranges::any_of(errors,
                             [&](std::string_view error) { return text.starts_with(error); });
}

/// `above` is the text above the first edge: titles, and perhaps a header.
void read_header(const std::vector<Line>& above, const Line& first, EntryValues values,
                 EdgeLayout& layout) {
  layout.separator = Cells::separator_of(first.text);
  const bool tabs_in_header = !above.empty() && above.back().text.find('\t') != std::string::npos;
  if (layout.separator == '\t' && !tabs_in_header) layout.separator = Cells::blanks;
  if (above.empty()) return;

  const Cells edge(first.text, layout.separator);
  const Cells header(above.back().text, layout.separator);
  if (!Names(header).has_ends()) {
    // Text that has the shape of the edges below it may be edges between names.
    const auto like_edges = std::count_if(above.begin(), above.end(), [&](const Line& line) {
      return Cells(line.text, layout.separator).size() == edge.size();
    });
    if (header.size() == edge.size() &&
        (like_edges > 1 || (!header[0].empty() && is_number(header[1])))) {
      const Line& line = like_edges > 1 && !Names(cells_of(above.front())).has_ends()
                             ? above.front()
                             : above.back();
      refuse_as_edge(line.place, line.text, ids_are_numbers);
    }
  }
  const bool is_title =
      header.size() < 2 || (layout.separator == Cells::blanks && header.size() > edge.size() &&
                            Names(header).values.empty());
  if (!is_title) choose_columns(above.back(), edge, values, layout);
}

/// Puts a header that does not look like one into `above`. It may be `first`, which then moves on.
void complete_header(LineReader& lines, const std::optional<Line>& comment,
                     std::vector<Line>& above, Line& first) {
  if (above.empty() && (first.text.starts_with("\t0\t1") || first.text.starts_with(" 0 1"))) {
    const std::string_view text = lines.next().value_or("");
    Line second{std::string(text), lines.place(), lines.line_start()};
    if (!text.empty() && lacks_name_of_index(first, second))
      above.push_back(std::exchange(first, std::move(second)));
  }
  if (above.empty()) {
    if (auto header = header_in(comment, first)) above.push_back(std::move(*header));
  } else if (lacks_name_of_index(above.back(), first)) {
    std::string& text = above.back().text;
    text.replace(0, text.find_first_not_of(" \t"),
                 std::string("\"\"") + Cells::separator_of(first.text));
  }
}

std::uint64_t guess_edges(LineReader& lines, std::uint64_t body_offset) {
  constexpr std::uint64_t sample_bytes = 3 * LineReader::longest_line;
  std::uint64_t count = 1;
  try {
    while (lines.line_end().offset - body_offset < sample_bytes) {
      const std::optional<std::string_view> line = lines.next();
      if (!line) return count;
      if (!holds_nothing(*line)) ++count;
    }
  } catch (const Error&) {
    return count;  // The reading will meet this fault in its turn.
  }
  const auto sampled = static_cast<double>(lines.line_end().offset - body_offset);
  const double all = std::max(sampled, static_cast<double>(lines.guess_text_bytes()));
  return static_cast<std::uint64_t>(static_cast<double>(count) * all / sampled);
}

}  // namespace

bool holds_nothing(std::string_view line) {
  const std::size_t start = line.find_first_not_of(" \t,;\"");
  if (start == std::string_view::npos) return true;
  return (line[start] == '#' || line[start] == '%') && line.find_first_of(",;") > start &&
         !is_spreadsheet_error(line.substr(start));
}

void refuse_as_edge(const LinePlace& place, std::string_view line, const std::string& cause) {
  place.refuse(fmt::format("{} is not an edge: {}", quote(line), cause));
}

EdgeLayout find_edge_layout(LineReader& lines, EntryValues values) {
  EdgeLayout layout;
  std::vector<Line> above;
  std::optional<Line> comment;
  while (const std::optional<std::string_view> text = lines.next()) {
    if (text->find('\0') != std::string_view::npos) {
      lines.refuse("neither a .npy or .npz file nor text in UTF-8");
    }
    layout.body = lines.line_end();
    Line line{std::string(*text), lines.place(), lines.line_start()};
    if (holds_nothing(*text)) {
      if (text->find_first_of("#%") != std::string_view::npos) comment = std::move(line);
      continue;
    }
    if (is_spreadsheet_error(*text)) refuse_as_edge(line.place, line.text, ids_are_numbers);
    if (starts_body(line, above)) {
      complete_header(lines, comment, above, line);
      read_header(above, line, values, layout);
      layout.body = line.start;
      layout.edges = guess_edges(lines, line.start.offset);
      return layout;
    }
    above.push_back(std::move(line));
    if (above.size() > most_lines_of_text) break;
  }
  const auto names_ends = [](const Line& line) { return Names(cells_of(line)).has_ends(); };
  const auto header = std::find_if(above.begin(), above.end(), names_ends);
  if (above.empty() || header == above.end() - 1) return layout;
  const Line& culprit = header == above.end() ? above.front() : header[1];
  refuse_as_edge(culprit.place, culprit.text, ids_are_numbers);
}

}  // namespace outcore::sources
