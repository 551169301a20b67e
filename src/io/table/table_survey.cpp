#include "io/table/table_survey.h"

#include <fmt/core.h>

#include <algorithm>

#include "io/edges/edge_columns.h"
#include "io/entries/sources.h"
#include "io/text/cells.h"
#include "io/text/fields.h"
#include "support/text.h"

namespace outcore::sources {
namespace {

/// The real and the imaginary part of `(1+2j)` or `2j`.
std::optional<std::pair<std::string_view, std::string_view>> complex_parts(std::string_view cell) {
  if (cell.starts_with('(') && cell.ends_with(')')) cell = cell.substr(1, cell.size() - 2);
  if (!cell.ends_with('j') && !cell.ends_with('J')) return std::nullopt;
  cell.remove_suffix(1);
  std::size_t sign = cell.find_last_of("+-");
  while (sign != std::string_view::npos && sign > 0 &&
         (cell[sign - 1] == 'e' || cell[sign - 1] == 'E'))
    sign = cell.find_last_of("+-", sign - 1);
  if (sign == 0 || sign == std::string_view::npos) return std::pair(std::string_view("0"), cell);
  return std::pair(cell.substr(0, sign), cell.substr(sign));
}

bool is_table_number(std::string_view cell) {
  const auto parts = complex_parts(cell);
  return parts ? is_number(parts->first) && is_number(parts->second) : is_number(cell);
}

/// Whether it is meant as a number, even as a faulty or a missing one.
bool stands_for_number(std::string_view cell) {
  const std::size_t digit = cell.find_first_not_of("+-.($");
  return is_table_number(cell) || is_spreadsheet_error(cell) || cell == "NA" ||
         lower_case(cell) == "n/a" || lower_case(cell) == "null" || cell == "-" || cell == "?" ||
         (digit != std::string_view::npos && cell[digit] >= '0' && cell[digit] <= '9');
}

char separator_of_table(const SampleLine& last) {
  const std::string_view text = std::string_view(last.text).substr(0, last.text.find(" #"));
  const auto has = [&](char c) { return text.find(c) != std::string_view::npos; };
  if (has(';')) return ';';
  // A tab between blanks, or beside another, only aligns the columns.
  const auto by_tabs = all_cells(text, '\t');
  const auto is_padding = [](std::string_view cell) {
    return cell.empty() || (cell.find(' ') != std::string_view::npos && stands_for_number(cell));
  };
  const char blanks = has('\t') && std::ranges::none_of(by_tabs, is_padding) ? '\t' : Cells::blanks;
  const auto by_commas = all_cells(text, ',');
  const auto has_blank = [](std::string_view cell) {
    return cell.find_first_of(" \t") != std::string_view::npos && stands_for_number(cell);
  };
  return has(',') && std::ranges::none_of(by_commas, has_blank) ? ',' : blanks;
}

/// A line that is surely a row, if the file has any: the last one with a digit.
const SampleLine& typical_row(const TextSample& sample) {
  const auto has_digit = [](const SampleLine& line) {
    return line.text.find_first_of("0123456789") != std::string::npos;
  };
  const auto last = std::find_if(sample.lines.rbegin(), sample.lines.rend(), has_digit);
  return last != sample.lines.rend() ? *last : sample.lines.back();
}

/// Whether a line is meant as a row, good or bad, rather than as a title or a header. A title such
/// as "Order 3" may have a number in it.
bool is_meant_as_row(const SampleLine& line, char separator, ColumnNames typical,
                     bool has_text_labels) {
  const auto cells = all_cells(line.text, separator);
  if (cells.empty()) return is_spreadsheet_error(line.text);
  const auto numbers = static_cast<std::size_t>(std::ranges::count_if(cells, stands_for_number));
  if (starts_with_index(cells) && !typical[0].empty() &&
      (has_text_labels || numbers == 0 || is_numbering(cells)))
    return false;
  if (has_text_labels) return numbers + 1 >= cells.size() && cells.size() > 1;
  const bool is_as_wide = cells.size() == typical.size();
  const bool ends_in_fraction = is_number(cells.back()) && !whole_number(cells.back());
  return 2 * numbers > cells.size() || (is_as_wide && stands_for_number(cells[0])) ||
         (is_as_wide && numbers > 0 && separator != Cells::blanks) ||
         (ends_in_fraction && cells.size() <= typical.size() + 1);
}

/// Sets `first_line` and `has_labels`. Returns whether there is a header.
bool find_first_row(const File& file, const TextSample& sample, TextTable& table) {
  const auto cells_at = [&](std::size_t n) {
    return all_cells(sample.lines[n].text, table.separator);
  };
  auto typical = all_cells(typical_row(sample).text, table.separator);
  if (typical.empty()) typical.emplace_back("0");
  const bool has_text_labels =
      typical.size() > 1 && !typical[0].empty() && !stands_for_number(typical[0]);
  std::size_t first = 0;
  while (!is_meant_as_row(sample.lines[first], table.separator, typical, has_text_labels)) {
    if (++first < sample.lines.size() && first <= most_lines_above_data + 1) continue;
    refuse(file.name(),
           "neither a .npy file, a table of numbers nor Matrix Market text: no line at its start "
           "begins with %%MatrixMarket");
  }
  const SampleLine& row = sample.lines[first];
  table.first_line = row.place.line;
  table.has_labels = has_text_labels;
  if (first == 0) return false;
  const auto header = cells_at(first - 1);
  const std::size_t width = cells_at(first).size();
  // R quotes the row names, and leaves their column out of its header.
  const bool is_from_r = header.size() + 1 == width && row.text.starts_with('"');
  table.has_labels = has_text_labels || starts_with_index(header) || is_from_r;
  const std::string name = lower_case(header.empty() ? "" : header[0]);
  if (!table.has_labels && header.size() == width && width > 1 &&
      (name == "id" || name == "index" || name == "row" || name == "i" || name == "node")) {
    sample.lines[first - 1].place.refuse(fmt::format(
        "the column {} may hold row names or values; leave its name empty if it holds row names, "
        "and otherwise delete the header",
        quote(header[0])));
  }
  return header.size() == width || table.has_labels;
}

/// What the cells of a table look like.
struct CellCensus {
  bool has_fractions = false;
  bool has_complex = false;
  bool may_have_decimal_commas = true;  ///< Each row is like `1,5`.
  bool first_row_counts = true;         ///< It is `0,1,2` and so on.
  bool rest_has_points = true;          ///< As pandas writes all floating-point numbers.

  void add(std::string_view cell, Index row, Index col) {
    const bool is_whole =
        cell.find_first_not_of("0123456789", cell[0] == '-' || cell[0] == '+' ? 1 : 0) ==
        std::string_view::npos;
    has_fractions = has_fractions || !is_whole;
    has_complex = has_complex ||
                  (!is_whole &&
                   cell.find_first_of("jJ", cell.size() - std::min<std::size_t>(cell.size(), 2)) !=
                       std::string_view::npos);
    may_have_decimal_commas =
        may_have_decimal_commas && is_whole && (col == 0 || (col == 1 && cell[0] != '-'));
    if (row > 0) rest_has_points = rest_has_points && !is_whole;
    if (row == 0) first_row_counts = first_row_counts && cell == std::to_string(col);
  }
};

/// Returns the number of cells after the label.
Index survey_row(CellStream& cells, Index row, CellCensus& census) {
  Index count = 0;
  for (Index col = 0; const auto cell = cells.next_cell(); ++col) {
    if (cell->empty()) continue;
    if (col > count) cells.refuse(fmt::format("the number in column {} is missing", count + 1));
    census.add(*cell, row, count++);
  }
  return count;
}

/// Pandas writes `0,1,2` above columns that have no names.
bool starts_with_column_numbers(const File& file, const TextTable& table, const CellCensus& census,
                                const ExpectedShape& expected) {
  const auto [rows, cols] = table.size;
  if (!census.first_row_counts || rows < 2) return false;
  if (expected.square) return rows == cols + 1;
  if (expected.rows) return rows == *expected.rows + 1;
  if (table.separator == Cells::blanks && cols > 1) return false;
  if (cols > 2 && census.rest_has_points) return true;
  LinePlace{file.name(), table.first_line}.refuse(
      "this line may be the first row, or a header that numbers the columns; if it is a row, write "
      "its first number as 0.0, and otherwise delete it");
}

}  // namespace

bool TextTable::next_row(CellStream& cells) const {
  do {
    if (!cells.next_filled_line()) return false;
  } while (cells.place().line < first_line);
  if (has_labels) cells.next_cell();
  return true;
}

TextTable survey_table(const File& file, const TextSample& sample, const ExpectedShape& expected,
                       const std::function<void()>& poll) {
  if (sample.lines.empty()) refuse(file.name(), "it holds no numbers");
  TextTable table;
  table.separator = separator_of_table(typical_row(sample));
  const bool has_header = find_first_row(file, sample, table);
  CellStream cells(file, table.separator, poll);
  CellCensus census;
  auto& [rows, cols] = table.size;
  std::uint64_t second_line = 0;
  while (cells.next_filled_line()) {
    if (cells.place().line < table.first_line) continue;
    if (table.has_labels) {
      const std::optional<Index> label = whole_number(cells.next_cell().value_or(""));
      if (rows == 0) table.first_label = label;
      if (table.first_label && label != *table.first_label + rows) table.first_label.reset();
    }
    const Index count = survey_row(cells, rows, census);
    if (rows == 0) cols = count;
    if (count != cols) {
      cells.refuse(fmt::format(
          "this row has {} numbers, but the one on line {} has {}{}", count, table.first_line, cols,
          table.separator == ',' || cols == 1 ? "; write a decimal comma as a point" : ""));
    }
    if (++rows == 2) second_line = cells.place().line;
  }
  const bool is_numbered = !has_header && starts_with_column_numbers(file, table, census, expected);
  if (is_numbered) {
    table.first_line = second_line;
    --rows;
  }
  const bool has_bare_commas = typical_row(sample).text.find(", ") == std::string::npos;
  if (table.separator == ',' && cols == 2 && census.may_have_decimal_commas && has_bare_commas &&
      !has_header && !is_numbered && !table.has_labels && !expected.square) {
    LinePlace{file.name(), table.first_line}.refuse(
        "each row may be two whole numbers, or one with a decimal comma; write a decimal comma as "
        "a "
        "point, or put a blank after a comma that separates columns");
  }
  table.size = checked_size(file.name(), {rows, cols});
  using Kind = ElementType::Kind;
  table.type = census.has_complex
                   ? ElementType{Kind::complex, 16}
                   : ElementType{census.has_fractions ? Kind::real : Kind::integer, 8};
  return table;
}

std::complex<double> read_table_cell(const LinePlace& place, std::string_view cell, bool length) {
  const auto parts = complex_parts(cell);
  if (!parts || !is_table_number(cell)) return read_real(place, cell, length);
  return {read_real(place, parts->first, false), read_real(place, parts->second, false)};
}

}  // namespace outcore::sources
