#include "io/edges/edge_columns.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>

#include "io/entries/sources.h"
#include "io/text/cells.h"
#include "io/text/fields.h"
#include "support/parse.h"
#include "support/text.h"

namespace outcore::sources {
namespace {

using Words = std::initializer_list<std::string_view>;
using Columns = std::vector<std::size_t>;

/// The names of the ends. Those by role count only where the plain ones give no whole pair.
const Words plain_sources{"source", "src", "from", "u", "node1", "id1", "vertex1"};
const Words plain_targets{"target", "dst", "dest",  "destination", "tgt",
                          "to",     "v",   "node2", "id2",         "vertex2"};
const Words sources_by_role{"sender", "origin", "follower", "citing", "caller", "parent"};
const Words targets_by_role{"receiver", "recipient", "followee", "followed",
                            "cited",    "callee",    "child"};

/// The only parts in which the two names of a pair differ: the source's, and the target's.
using Marks = std::initializer_list<std::pair<std::string_view, std::string_view>>;
const Marks marks_of_order{{"1", "2"}, {"a", "b"}, {"i", "j"}, {"row", "col"}, {"row", "column"}};
const Marks marks_of_direction{{"from", "to"},     {"source", "target"},     {"src", "dst"},
                               {"start", "end"},   {"citing", "cited"},      {"sender", "receiver"},
                               {"origin", "dest"}, {"origin", "destination"}};

bool is_among(std::string_view word, Words words) { return std::ranges::count(words, word) > 0; }

/// `From_Node_ID` becomes `fromnodeid`, and both `length (km)` and `length:float` become `length`.
std::string squeezed(std::string_view name) {
  std::string plain =
      lower_case(name.substr(0, std::min(name.find_first_of("(["), name.find(':', 1))));
  std::erase_if(plain,
                [](char c) { return std::string_view(" _-.:").find(c) != std::string::npos; });
  return plain;
}

/// `toUser_ID` has the words `to`, `user` and `id`. The last may be empty.
std::vector<std::string> words_of(std::string_view name) {
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  const std::string lower = lower_case(name);
  std::vector<std::string> words(1);
  for (std::size_t i = 0; i < name.size(); ++i) {
    const bool is_letter = is_lower(lower[i]) || static_cast<unsigned char>(name[i]) > 127;
    if (!is_letter || (i > 0 && is_lower(name[i - 1]) && name[i] != lower[i])) words.emplace_back();
    if (is_letter) words.back() += lower[i];
  }
  return words;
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
         plain.ends_with("weights") || words_of(name).back() == "weight";
}

bool names_length(std::string_view name) {
  const std::string plain = squeezed(name);
  return is_among(plain, {"len", "dist", "distkm", "value", "val", "data", "km", "miles", "meters",
                          "metres", "traveltime"}) ||
         std::ranges::any_of(Words{"length", "distance", "cost"}, [&](std::string_view word) {
           return plain.starts_with(word) || plain.ends_with(word);
         });
}

/// Such a column is not taken for the lengths unasked, but it may be meant.
bool names_duration(std::string_view name) {
  return std::ranges::any_of(words_of(name), [](const std::string& word) {
    return is_among(word, {"duration", "seconds", "minutes", "hours"});
  });
}

bool names_no_vertex(std::string_view name) {
  const std::string plain = squeezed(name);
  return is_among(plain, {"key", "index", "idx", "edge", "edgeid", "label", "type", "year", "t",
                          "ts", "count", "since", "created"}) ||
         (name.size() > 2 && words_of(name).back() == "at") ||
         std::ranges::any_of(Words{"time", "timestamp", "date"}, [&](std::string_view word) {
           return plain.starts_with(word) || plain.ends_with(word);
         });
}

bool may_name_vertex(std::string_view name) { return !names_value(name) && !names_no_vertex(name); }

enum class End : std::uint8_t { unknown, source, target };

/// What a word such as the `to` of `to_user` says.
End end_in_words(std::string_view name) {
  const auto has = [&](std::string_view part) {
    return squeezed(name).find(part) != std::string::npos;
  };
  if (std::ranges::any_of(Words{"citedby", "followedby", "calledby"}, has)) return End::source;
  const std::vector<std::string> words = words_of(name);
  const auto says = [&](Words plain, Words by_role, std::string_view other) {
    return is_among(stem_of(name), plain) || is_among(stem_of(name), by_role) ||
           std::ranges::any_of(words, [&](const std::string& word) {
             return word == other || is_among(word, by_role) ||
                    (word.size() > 1 && is_among(word, plain));
           });
  };
  const bool source = says(plain_sources, sources_by_role, "start");
  if (source == says(plain_targets, targets_by_role, "end")) return End::unknown;
  return source ? End::source : End::target;
}

/// The end that `first` names if the two make a pair, as `protein1` and `protein2` do.
End end_in_pair(std::string_view first, std::string_view second, Marks marks) {
  if (names_no_vertex(first) || names_no_vertex(second)) return End::unknown;
  const std::string a = squeezed(first);
  const std::string b = squeezed(second);
  const auto differ_in = [&](std::string_view x, std::string_view y) {
    return (a.starts_with(x) && b == std::string(y) + a.substr(x.size())) ||
           (a.ends_with(x) && b == a.substr(0, a.size() - x.size()) + std::string(y));
  };
  for (const auto& [source, target] : marks) {
    if (differ_in(source, target)) return End::source;
    if (differ_in(target, source)) return End::target;
  }
  return End::unknown;
}

/// The end that `first` names, if the two names together say that they are the ends.
End end_of_first(std::string_view first, std::string_view second) {
  const auto [one, other] = std::pair(end_in_words(first), end_in_words(second));
  if (one != End::unknown && other != End::unknown && one != other) return one;
  const End end = end_in_pair(first, second, marks_of_direction);
  return end != End::unknown ? end : end_in_pair(first, second, marks_of_order);
}

/// The columns whose whole names are those of ends.
struct NamedEnds {
  explicit NamedEnds(ColumnNames names)
      : sources(columns_named(names, plain_sources)), targets(columns_named(names, plain_targets)) {
    const Columns origins = columns_named(names, {"origin"});
    const bool has_destination = !targets.empty() && stem_of(names[targets[0]]).starts_with('d');
    if (has_destination && !origins.empty() && (sources.empty() || origins[0] + 1 == targets[0]))
      sources = origins;
    if (are_found()) return;
    sources = columns_named(names, sources_by_role);
    targets = columns_named(names, targets_by_role);
  }
  bool are_found() const { return !sources.empty() && !targets.empty(); }

  Columns sources;
  Columns targets;
};

/// Whether another pair comes first, as in `from_user,to_user,source,target`. One such as
/// `source_name,target_name` only describes the ends.
bool follows_another_pair(ColumnNames names, const EdgeColumns& columns) {
  const auto has_rival = [&](End end, std::size_t column) {
    const std::string stem = stem_of(names[column]);
    return std::ranges::any_of(names.first(std::min(columns.source, columns.target)),
                               [&](std::string_view name) {
                                 return end_in_words(name) == end && may_name_vertex(name) &&
                                        std::ranges::count(words_of(name), stem) == 0;
                               });
  };
  return has_rival(End::source, columns.source) && has_rival(End::target, columns.target);
}

/// For a header that does not name both ends in a known way.
EdgeColumns ends_by_place(const SampleLine& header, ColumnNames names) {
  Columns left = columns_where(names, std::not_fn(names_value));
  if (starts_with_index(names)) left.erase(left.begin());
  Columns ends = left;
  std::erase_if(ends, [&](std::size_t column) { return names_no_vertex(names[column]); });
  if (ends.size() >= 2) {
    const auto [first, second] = std::pair(names[ends[0]], names[ends[1]]);
    const bool come_first = ends[1] == left[1];
    const End end = end_of_first(first, second);
    if (end != End::unknown && (come_first || ends.size() == 2))
      return end == End::source ? EdgeColumns{ends[0], ends[1]} : EdgeColumns{ends[1], ends[0]};
    if (end_in_words(first) == End::target || end_in_words(second) == End::source)
      refuse_header(header, "its words suggest that the target of an edge comes first");
    if (come_first && ends.size() == 2 && (names.size() == 2 || squeezed(first) != "id"))
      return {ends[0], ends[1]};
  }
  refuse_header(header, "it does not say which columns are the ends of an edge");
}

}  // namespace

void refuse_header(const SampleLine& header, std::string_view cause) {
  header.place.refuse(
      fmt::format("the header {} is ambiguous: {}; choose the columns with --columns "
                  "SOURCE,TARGET[,VALUE], or give --format matrix if it is an adjacency matrix",
                  quote(header.text), cause));
}

EndNames end_names_in(ColumnNames cells) {
  if (const NamedEnds ends(cells); ends.are_found()) {
    const std::string source = stem_of(cells[ends.sources[0]]);
    return is_among(source, {"u", "node1", "id1", "vertex1"}) ? EndNames::likely : EndNames::sure;
  }
  if (starts_with_index(cells)) cells = cells.subspan(1);
  if (cells.size() < 2) return EndNames::none;
  const auto has = [&](Words plain, Words by_role) {
    return !columns_named(cells, plain).empty() || !columns_named(cells, by_role).empty();
  };
  const bool is_likely =
      end_in_pair(cells[0], cells[1], marks_of_direction) != End::unknown ||
      (has(plain_sources, sources_by_role) && has(plain_targets, targets_by_role));
  return is_likely ? EndNames::likely : EndNames::none;
}

bool names_value(std::string_view name) { return names_weight(name) || names_length(name); }

bool names_weight_after_ends(ColumnNames cells) {
  return cells.size() > 2 && std::ranges::any_of(cells.subspan(2), names_weight) &&
         (cells.size() == 3 || end_of_first(cells[0], cells[1]) != End::unknown);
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
  const NamedEnds ends(names);
  EdgeColumns columns = ends.are_found() ? EdgeColumns{ends.sources[0], ends.targets[0]}
                                         : ends_by_place(header, names);
  if (ends.are_found() &&
      (ends.sources.size() > 1 || ends.targets.size() > 1 || follows_another_pair(names, columns)))
    refuse_header(header, "several columns could be the same end of an edge");
  std::vector<std::string_view> others(names.begin(), names.end());
  others[columns.source] = others[columns.target] = {};
  if (starts_with_index(names)) others[0] = {};
  columns.source_in_doubt = ends.are_found() && columns.source > columns.target &&
                            std::ranges::any_of(others, [](std::string_view name) {
                              return !name.empty() && may_name_vertex(name);
                            });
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
  const bool has_rival = std::ranges::any_of(
      names, [](std::string_view name) { return names_duration(name) && !names_value(name); });
  columns.lengths_in_doubt = named > 1 || has_rival ||
                             (named == 0 && !std::ranges::all_of(names, &std::string_view::empty));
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
  if (const auto number = parse_number<std::size_t>(word))
    return *number > 0 ? std::optional(*number - 1) : std::nullopt;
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
