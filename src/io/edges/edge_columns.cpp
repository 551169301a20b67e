#include "io/edges/edge_columns.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "io/entries/sources.h"
#include "io/text/cells.h"
#include "io/text/fields.h"
#include "support/text.h"

namespace outcore::sources {
namespace {

using Words = std::initializer_list<std::string_view>;
using Columns = std::vector<std::size_t>;

bool is_among(std::string_view word, Words words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

/// `From_Node_ID` becomes `fromnodeid`, and `length (km)` becomes `length`.
std::string squeezed(std::string_view name) {
  std::string plain = lower_case(name.substr(0, name.find_first_of("([")));
  std::erase_if(plain,
                [](char c) { return std::string_view(" _-.:").find(c) != std::string::npos; });
  return plain;
}

/// `From_Node_ID` becomes `from`.
std::string stem_of(std::string_view name) {
  std::string stem = squeezed(name);
  for (const std::string_view suffix : {"id", "node", "vertex"}) {
    if (stem.size() > suffix.size() && stem.ends_with(suffix))
      stem.resize(stem.size() - suffix.size());
  }
  return stem;
}

template <class Test>
Columns columns_where(ColumnNames names, const Test& test) {
  Columns columns;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (test(names[i])) columns.push_back(i);
  }
  return columns;
}

Columns columns_named(ColumnNames names, Words stems) {
  return columns_where(names,
                       [&](std::string_view name) { return is_among(stem_of(name), stems); });
}

bool names_weight(std::string_view name) {
  const std::string plain = squeezed(name);
  return is_among(plain, {"w", "wt", "wgt"}) || plain.ends_with("weight") ||
         plain.ends_with("weights");
}

bool names_length(std::string_view name) {
  const std::string plain = squeezed(name);
  return is_among(plain, {"len", "dist", "distkm", "value", "val", "data", "km", "miles", "meters",
                          "metres", "traveltime"}) ||
         std::ranges::any_of(Words{"length", "distance", "cost"}, [&](std::string_view word) {
           return plain.starts_with(word) || plain.ends_with(word);
         });
}

bool names_no_vertex(std::string_view name) {
  const std::string plain = squeezed(name);
  return is_among(plain, {"key", "index", "idx", "edge", "edgeid", "label", "type", "year", "t",
                          "ts", "count"}) ||
         std::ranges::any_of(Words{"time", "timestamp", "date"}, [&](std::string_view word) {
           return plain.starts_with(word) || plain.ends_with(word);
         });
}

/// As `protein1` and `protein2` do, or `from_station` and `to_station`.
bool make_a_pair(std::string_view first, std::string_view second) {
  if (names_no_vertex(first) || names_no_vertex(second)) return false;
  const std::string a = squeezed(first);
  const std::string b = squeezed(second);
  constexpr std::pair<std::string_view, std::string_view> marks[] = {
      {"1", "2"},     {"a", "b"},           {"i", "j"},     {"row", "col"},  {"row", "column"},
      {"from", "to"}, {"source", "target"}, {"src", "dst"}, {"start", "end"}};
  return std::ranges::any_of(marks, [&](const auto& mark) {
    const auto [x, y] = mark;
    if (a.size() < x.size() || a.size() - x.size() + y.size() != b.size()) return false;
    const std::size_t rest = a.size() - x.size();
    return (a.starts_with(x) && b == std::string(y) + a.substr(x.size())) ||
           (a.ends_with(x) && b == a.substr(0, rest) + std::string(y));
  });
}

struct Ends {
  explicit Ends(ColumnNames names)
      : sources(columns_named(names, {"source", "src", "from", "u", "node1", "id1", "vertex1"})),
        targets(columns_named(names, {"target", "dst", "dest", "destination", "tgt", "to", "v",
                                      "node2", "id2", "vertex2"})) {
    if (sources.empty()) {
      sources =
          columns_named(names, {"sender", "origin", "follower", "citing", "caller", "parent"});
    }
    if (targets.empty()) {
      targets = columns_named(
          names, {"receiver", "recipient", "followee", "followed", "cited", "callee", "child"});
    }
  }
  bool are_named() const { return !sources.empty() && !targets.empty(); }

  Columns sources;
  Columns targets;
};

[[noreturn]] void refuse_header(const SampleLine& header, std::string_view cause) {
  header.place.refuse(
      fmt::format("the header {} is ambiguous: {}; choose the columns with --columns "
                  "SOURCE,TARGET[,VALUE], or give --format matrix if it is an adjacency matrix",
                  quote(header.text), cause));
}

/// For a header that does not name both ends in a known way.
void take_ends_by_place(const SampleLine& header, ColumnNames names, const Ends& ends,
                        EdgeColumns& columns) {
  const std::size_t first = starts_with_index(names) ? 1 : 0;
  Columns left;
  for (std::size_t i = first; i < names.size(); ++i) {
    if (!names_weight(names[i]) && !names_length(names[i])) left.push_back(i);
  }
  if (left.size() > 2 && left[0] == first && make_a_pair(names[left[0]], names[left[1]]))
    left.resize(2);
  const bool is_clear = left.size() == 2 && !names_no_vertex(names[left[0]]) &&
                        !names_no_vertex(names[left[1]]) &&
                        (names.size() == 2 || squeezed(names[left[0]]) != "id") &&
                        (ends.sources.empty() || ends.sources[0] == left[0]) &&
                        (ends.targets.empty() || ends.targets[0] == left[1]);
  if (!is_clear) refuse_header(header, "it does not say which columns are the ends of an edge");
  columns.source = left[0];
  columns.target = left[1];
}

}  // namespace

EndNames end_names_in(ColumnNames cells) {
  const Ends ends(cells);
  if (ends.are_named()) {
    const std::string source = stem_of(cells[ends.sources[0]]);
    return is_among(source, {"u", "node1", "id1", "vertex1"}) ? EndNames::likely : EndNames::sure;
  }
  return cells.size() > 1 && make_a_pair(cells[0], cells[1]) ? EndNames::possible : EndNames::none;
}

bool starts_with_index(ColumnNames header) {
  return header.size() > 1 && (header[0].empty() || header[0] == "Unnamed: 0");
}

bool is_numbering(ColumnNames header) {
  const ColumnNames names = header.subspan(starts_with_index(header) ? 1 : 0);
  const auto counts = [&](std::string_view prefix, std::size_t next) {
    return std::ranges::all_of(
        names, [&](std::string_view name) { return name == fmt::format("{}{}", prefix, next++); });
  };
  return !names.empty() && (counts("", 0) || counts("V", 1) || counts("X", 1));
}

EdgeColumns columns_by_names(const SampleLine& header, ColumnNames names, EntryValues wanted) {
  const Ends ends(names);
  if (ends.sources.size() > 1 || ends.targets.size() > 1)
    refuse_header(header, "several columns could be the same end of an edge");
  EdgeColumns columns;
  if (ends.are_named()) {
    columns.source = ends.sources[0];
    columns.target = ends.targets[0];
  } else {
    take_ends_by_place(header, names, ends, columns);
  }
  std::vector<std::string_view> others(names.begin(), names.end());
  others[columns.source] = others[columns.target] = {};
  if (starts_with_index(names)) others[0] = {};
  choose_value(header, others, wanted, columns);
  const bool reads_value = columns.value && wanted != EntryValues::ignored;
  if (std::max({columns.source, columns.target, reads_value ? *columns.value : 0}) >= Cells::most)
    header.place.refuse(fmt::format("only the first {} columns are read", Cells::most));
  return columns;
}

void choose_value(const SampleLine& header, ColumnNames names, EntryValues wanted,
                  EdgeColumns& columns) {
  using Values = GraphTraits::Values;
  const Columns weights = columns_where(names, names_weight);
  const Columns lengths = columns_where(names, names_length);
  const Columns types = columns_named(names, {"type"});
  if (weights.size() > 1 && wanted != EntryValues::ignored)
    refuse_header(header, "several columns could be the weight");
  if (types.size() == 1 && types[0] < Cells::most) columns.direction = types[0];
  const std::size_t named = weights.size() + lengths.size();
  columns.lengths_in_doubt =
      named > 1 || (named == 0 && !std::ranges::all_of(names, &std::string_view::empty));
  if (columns.lengths_in_doubt && wanted == EntryValues::lengths) {
    header.place.refuse(
        fmt::format("{} does not say which column holds the lengths; choose it with --columns "
                    "SOURCE,TARGET,LENGTH, or count edges with --unweighted",
                    quote(header.text)));
  }
  columns.values = !weights.empty() ? Values::weights : named == 1 ? Values::lengths : Values::none;
  if (columns.values != Values::none) columns.value = weights.empty() ? lengths[0] : weights[0];
}

std::optional<std::size_t> find_column(const std::string& word, ColumnNames names) {
  std::size_t number = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  if (error == std::errc{} && end == word.data() + word.size())
    return number > 0 ? std::optional(number - 1) : std::nullopt;
  Columns found = columns_where(names, [&](std::string_view name) { return name == word; });
  if (found.empty()) {
    found = columns_where(
        names, [&](std::string_view name) { return lower_case(name) == lower_case(word); });
  }
  return found.size() == 1 ? std::optional(found[0]) : std::nullopt;
}

EdgeColumns columns_as_asked(const std::string& file, const std::vector<std::string>& words,
                             ColumnNames names) {
  Columns found;
  for (const std::string& word : words) {
    const std::optional<std::size_t> column = find_column(word, names);
    if (!column) {
      refuse(file, fmt::format("--columns: {} names no single column; {}", quote(word),
                               names.empty() ? "give numbers, from 1"
                                             : "give a number from 1, or one of " +
                                                   quote(fmt::to_string(fmt::join(names, ",")))));
    }
    if (*column >= Cells::most)
      refuse(file, fmt::format("--columns: only the first {} columns are read", Cells::most));
    if (std::ranges::count(found, *column) > 0)
      refuse(file, fmt::format("--columns: column {} is named twice", *column + 1));
    found.push_back(*column);
  }
  if (found.size() == 2) return {found[0], found[1]};
  return {found[0], found[1], found[2], GraphTraits::Values::weights};
}

std::string name_of_column(std::size_t column, ColumnNames names) {
  const bool is_named = column < names.size() && !names[column].empty() && !is_numbering(names);
  return is_named ? std::string(names[column]) : std::to_string(column + 1);
}

}  // namespace outcore::sources
