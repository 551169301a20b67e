#include "formats/sparse/edge_lines.h"

#include <fmt/core.h>

#include <algorithm>

#include "formats/fields.h"
#include "formats/sparse/cells.h"
#include "formats/sparse/scan.h"
#include "formats/text.h"

namespace outcore::sources {
namespace {

constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;

/// Whether text that starts with a value reads as `0,5`, which may be two cells or one number.
bool starts_with_split_number(std::string_view text) {
  constexpr std::string_view digits = "0123456789";
  const std::size_t comma = text.find_first_not_of(digits, text.starts_with('-') ? 1 : 0);
  if (comma == std::string_view::npos || text[comma] != ',') return false;
  const std::size_t end = std::min(text.find_first_not_of(digits, comma + 1), text.size());
  return end > comma + 1 && (end == text.size() || text[end] == ',' ||
                             scan::is_line_break(text[end]) || scan::is_blank(text[end]));
}

/// Reads the clean lines of a layout whose ids are neighbours, with any value after them.
struct QuickEdge {
  char separator;
  std::size_t cells_before;
  std::size_t cells_between;  ///< The ids and the value.
  bool reversed;
  bool wants_value;
  bool needs_value;
  bool may_split_values;

  const char* next_cell(const char* at) const {
    if (separator == Cells::blanks) return scan::blanks(at);
    return *at != separator ? nullptr : at[1] == ' ' ? at + 2 : at + 1;
  }

  /// Only cells of one word, with no quotes.
  const char* skip_cells(const char* at, std::size_t count) const {
    for (; count > 0 && at != nullptr; --count) {
      while (*at > '\'' && *at != separator) ++at;
      at = next_cell(at);
    }
    return at;
  }

  /// The first id of a parcel that is negative, or huge, is left to the careful code to note.
  [[gnu::always_inline]] static const char* id(const char* at, unsigned marks,
                                               std::uint64_t& value) {
    if (*at != '-') {
      at = scan::natural(at, value);
      return value < sign_bit || (marks & Tally::huge_id) != 0 ? at : nullptr;
    }
    at = scan::natural(at + 1, value);
    const bool fits = value < sign_bit;
    value = -value;
    return fits && (marks & Tally::negative_id) != 0 ? at : nullptr;
  }

  /// The end of the line, after any cells that do not matter.
  const char* rest_of_line(const char* at) const {
    if (scan::is_line_break(*at)) return scan::line_break(at);
    if (next_cell(at) == nullptr) return nullptr;
    const char* stop = scan::find_line_break(at);
    return stop - at < static_cast<Index>(page_bytes) ? scan::line_break(stop) : nullptr;
  }

  [[gnu::always_inline]] const char* operator()(const char* at, const char* end, Item& item,
                                                unsigned marks) const {
    if (separator == Cells::blanks) at = scan::any_blanks(at);
    if ((at = skip_cells(at, cells_before)) == nullptr) return nullptr;
    if ((at = id(at, marks, item.row)) == nullptr) return nullptr;
    if ((at = next_cell(at)) == nullptr) return nullptr;
    if ((at = id(at, marks, item.col)) == nullptr) return nullptr;
    if (reversed) std::swap(item.row, item.col);
    if (*at == '\n' && !needs_value) return at + 1;
    if (!wants_value) return rest_of_line(at);
    if (const char* next = scan::end_of_line(at)) return needs_value ? nullptr : next;
    double value = 0;
    if ((at = skip_cells(next_cell(at), cells_between)) == nullptr) return nullptr;
    const char* const cell = at;
    if ((at = scan::real(at, end, value)) == nullptr) return nullptr;
    if (*at == ',' && may_split_values && (marks & Tally::split_value) == 0 &&
        starts_with_split_number({cell, end})) {
      return nullptr;
    }
    item.value = value;
    return rest_of_line(at);
  }
};

/// Digits with commas or other marks between them: a number, but not one to guess at.
bool is_local_number(std::string_view cell) {
  return cell.find_first_not_of("+-0123456789,.eE' ") == std::string_view::npos &&
         cell.find_first_of(",' ") != std::string_view::npos &&
         cell.find('-', 1) >= cell.find_first_of("eE");
}

/// As a spreadsheet shows a number of twelve digits or more: 1.23457E+11.
bool is_rounded(std::string_view cell) {
  const std::size_t mark = cell.find("E+");
  std::size_t power = 0;
  if (mark != std::string_view::npos) std::from_chars(&cell[mark] + 2, cell.end(), power);
  return power >= 11 && mark < power + 2;
}

}  // namespace

void EdgeLines::parse(std::string_view text, Tally& tally, Batch& batch) const {
  const auto [first, second] = std::minmax(layout_.source, layout_.target);
  const bool wants_value = values_ != EntryValues::ignored;
  if (second != first + 1 || (wants_value && layout_.value < second)) {
    const auto never = [](auto&&...) -> const char* { return nullptr; };
    return parse_with(never, text, tally, batch);
  }
  const QuickEdge quick{.separator = layout_.separator,
                        .cells_before = first,
                        .cells_between = layout_.value - second - 1,
                        .reversed = layout_.source == second,
                        .wants_value = wants_value,
                        .needs_value = layout_.value_is_named && wants_value,
                        .may_split_values = layout_.may_split_values()};
  parse_with(quick, text, tally, batch);
}

std::optional<Item> EdgeLines::read_line(std::string_view line, Tally& tally) const {
  // Files that were joined end to end have such marks inside.
  if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
  if (holds_nothing(line)) return std::nullopt;
  // Published lists have the odd line with a space for its tab.
  const bool lacks_tab = layout_.separator == '\t' && line.find('\t') == std::string_view::npos;
  const Cells cells(line, lacks_tab ? Cells::blanks : layout_.separator,
                    std::max({layout_.source, layout_.target, layout_.value}) + 1);
  if (cells[layout_.source].empty() || cells[layout_.target].empty()) {
    const char* separators = layout_.separator == ','    ? "commas"
                             : layout_.separator == ';'  ? "semicolons"
                             : layout_.separator == '\t' ? "tabs"
                                                         : "blanks";
    refuse_as_edge(place(tally), line,
                   fmt::format("expected vertex ids in columns {} and {}, separated by {}",
                               layout_.source + 1, layout_.target + 1, separators));
  }
  Item item{read_id(line, cells[layout_.source], tally),
            read_id(line, cells[layout_.target], tally)};
  if (!admits(tally)) place(tally).refuse(fmt::format("{}: {}", quote(line), ids_need_65_bits));
  if (values_ != EntryValues::ignored) item.value = read_value(line, cells[layout_.value], tally);
  return item;
}

std::uint64_t EdgeLines::read_id(std::string_view line, std::string_view cell, Tally& tally) const {
  const std::string_view digits = cell.substr(cell.starts_with('+') ? 1 : 0);
  std::uint64_t natural = 0;
  const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), natural);
  if (error == std::errc{} && stop == digits.end()) {
    if (natural >= sign_bit) tally.marks |= Tally::huge_id;
    return natural;
  }
  const std::optional<std::int64_t> id = is_rounded(cell) ? std::nullopt : whole_number(cell);
  if (!id) {
    refuse_as_edge(place(tally), line,
                   fmt::format("the vertex id {} is not a whole number{}", quote(cell),
                               is_number(cell) ? " of at most 64 bits, written in full" : ""));
  }
  if (*id < 0) tally.marks |= Tally::negative_id;
  return static_cast<std::uint64_t>(*id);
}

double EdgeLines::read_value(std::string_view line, std::string_view cell, Tally& tally) const {
  const bool length = values_ == EntryValues::lengths;
  if (cell.empty()) {
    if (length && layout_.value_is_named) refuse_as_edge(place(tally), line, "it has no length");
    if (layout_.value_is_named && tally.noted_line == 0) tally.noted_line = tally.lines;
    return 1;
  }
  if (layout_.may_split_values() && (tally.marks & Tally::split_value) == 0 &&
      starts_with_split_number({cell.begin(), line.end()})) {
    tally.marks |= Tally::split_value;
    tally.split_line = tally.lines;
  }
  if (length || is_number(cell) || is_local_number(cell)) {
    return read_real(place(tally), cell, length);
  }
  if (tally.noted_line == 0) tally.noted_line = tally.lines;
  return 1;
}

void EdgeLines::finish(const Tally& tally, SparseFindings& findings) const {
  if (tally.noted_line != 0 && findings.warnings.empty()) {
    findings.warnings.push_back(fmt::format(
        "{}:{}: column {} is not a number, so this edge and all like it have the value 1",
        file->name(), tally.noted_line, layout_.value + 1));
  }
  if (tally.split_line != 0) {
    findings.warnings.push_back(
        fmt::format("{}:{}: the value is column {} alone; if a decimal comma follows it, write a "
                    "point, and if another column does, name that in a header",
                    file->name(), tally.split_line, layout_.value + 1));
  }
}

}  // namespace outcore::sources
