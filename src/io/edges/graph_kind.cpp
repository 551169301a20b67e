/// Tells whether a table of numbers, in text or as an array, lists edges or is something else. What
/// could well be two things is refused, and `--format` settles it.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "io/edges/edge_layout.h"
#include "io/entries/sources.h"
#include "io/table/table_survey.h"
#include "io/text/cells.h"
#include "support/text.h"

namespace outcore::sources {
namespace {

/// No list of edges without a header has more columns, and so few rows.
constexpr Index widest_edge_list = 6;

/// The rows of a table that are at hand. What is no number is NaN.
struct NumberRows {
  std::vector<std::vector<double>> rows;

  template <class Test>
  bool all(const Test& test) const {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      for (std::size_t j = 0; j < rows[i].size(); ++j) {
        if (!test(i, j, rows[i][j])) return false;
      }
    }
    return true;
  }
  static bool is_whole(double x) { return std::isfinite(x) && x == std::trunc(x); }

  bool has_whole_ends() const {
    return all([](auto, std::size_t j, double x) { return j > 1 || is_whole(x); });
  }
  /// These two are for a square table.
  bool has_zero_diagonal() const {
    return all([](std::size_t i, std::size_t j, double x) { return i != j || x == 0; });
  }
  bool looks_like_adjacency() const {
    return has_zero_diagonal() || all([](auto, auto, double x) { return x == 0 || x == 1; });
  }
  bool is_symmetric() const {
    return all([&](std::size_t i, std::size_t j, double x) { return x == rows[j][i]; });
  }
  /// As in an adjacency list whose vertices have equal degrees, or a mesh's list of elements.
  bool could_all_be_vertices() const {
    double largest = 0;
    for (const auto& row : rows) largest = std::max({largest, row[0], row[1]});
    return all([&](auto, auto, double x) { return is_whole(x) && x >= 0 && x <= 2 * largest + 1; });
  }
};

NumberRows numbers_in(const StoredArray& array) {
  const auto side = static_cast<std::size_t>(array.shape[0]);
  const SmallBuffer buffer;
  std::array<double, 9> values{};
  ArrayStream(array, buffer.span()).read_any_values(static_cast<Index>(side * side), values.data());
  NumberRows table{std::vector(side, std::vector<double>(side))};
  for (std::size_t n = 0; n < side * side; ++n) {
    const auto [i, j] =
        array.fortran_order ? std::pair(n % side, n / side) : std::pair(n / side, n % side);
    table.rows[i][j] = values[n];
  }
  return table;
}

/// For an array of 2 x 2 or 3 x 3.
bool small_array_lists_edges(const StoredArray& array, EntryValues values) {
  const NumberRows table = numbers_in(array);
  const std::size_t side = table.rows.size();
  const bool is_matrix = !table.has_whole_ends() || table.looks_like_adjacency() ||
                         (side == 3 && table.is_symmetric()) ||
                         !table.all([](auto, std::size_t j, double x) { return j > 1 || x >= 0; });
  if (side == 2 && array.type().is_integer() && values != EntryValues::lengths) {
    // As edges and as a matrix, [[0, 1], [1, 0]] is the same graph.
    if (!table.has_zero_diagonal() || (table.rows[0][1] == 1 && table.rows[1][0] == 1)) return true;
  } else if (is_matrix) {
    return false;
  }
  refuse(array.name, fmt::format("this {0} x {0} array may be {0} edges or an adjacency matrix; "
                                 "give --format edges or --format matrix",
                                 side));
}

/// Nothing if the rows differ in length.
std::optional<NumberRows> numbers_in(const EdgeTable& table) {
  const std::size_t first = starts_with_index(table.names()) ? 1 : 0;
  NumberRows numbers;
  for (const SampleLine& line : table.rows) {
    const auto cells = table.cells_of(line);
    std::vector<double>& row = numbers.rows.emplace_back();
    for (std::size_t i = first; i < cells.size(); ++i) row.push_back(number_or_nan(cells[i]));
    if (row.size() < 3 || (!line.is_cut && row.size() != numbers.rows[0].size()))
      return std::nullopt;
  }
  return numbers.rows.empty() ? std::nullopt : std::optional(numbers);
}

/// Without its header, pandas still writes the row numbers first, and road networks often number
/// their edges. A path also counts so. Three columns that count from 1 are more often a tree.
void refuse_row_numbers(const EdgeTable& table) {
  constexpr std::size_t fewest_rows = 4;
  if (table.header || table.rows.size() < fewest_rows) return;
  const std::size_t width = table.cells_of(table.rows[0]).size();
  if (width < 3 || width == table.rows.size() || table.rows[0].is_cut) return;
  const std::size_t first = width > 3 && table.cells_of(table.rows[0])[0] == "1" ? 1 : 0;
  bool is_path = true;
  for (std::size_t n = 0; n < table.rows.size(); ++n) {
    const Cells cells(table.rows[n].text, table.separator, 3);
    if (cells[0] != std::to_string(first + n)) return;
    const double third = number_or_nan(cells[2]);
    if (std::isfinite(third) && !NumberRows::is_whole(third)) return;
    is_path = is_path && (cells[1] == std::to_string(first + n + 1) || n + 1 == table.rows.size());
  }
  if (is_path || !table.share_a_value(1, 2)) return;
  table.rows[0].place.refuse(fmt::format(
      "the first column counts from {}, so it may number the rows; if it does, give --columns 2,3 "
      "and the column of any value, and if it holds the sources, give --columns 1,2,3",
      first));
}

/// In igraph's LGL, a line `# vertex` is followed by a line for each neighbour, with any weight.
bool is_lgl(const File& file, const TextSample& sample) {
  const std::string name = lower_case(file.name());
  if (name.ends_with(".lgl") || name.ends_with(".lgl.gz")) return true;
  if (sample.comments.size() < 2 || sample.lines.empty()) return false;
  const bool has_numbers = is_number(Cells(sample.lines[0].text, Cells::blanks)[0]);
  const auto names_vertex = [&](const SampleLine& comment) {
    const Cells words(std::string_view(comment.text).substr(1), Cells::blanks);
    return comment.text.starts_with("# ") && words.size() == 1 &&
           is_number(words[0]) == has_numbers;
  };
  const auto names_neighbour = [](const SampleLine& line) {
    const Cells words(line.text, Cells::separator_of(line.text));
    return words.size() == 1 || (words.size() == 2 && is_number(words[1]));
  };
  const std::uint64_t first = sample.lines[0].place.line;
  return sample.comments[0].place.line < first && sample.comments.back().place.line > first &&
         std::ranges::all_of(sample.comments, names_vertex) &&
         std::ranges::all_of(sample.lines, names_neighbour);
}

GraphFormat format_of_table(const File& file, const TextSample& sample,
                            const SourceRequest& request) {
  const EdgeTable table = find_edge_table(sample, request.input);
  refuse_row_numbers(table);
  const auto names = table.names();
  const bool is_named = table.header && !is_numbering(names);
  if (is_named && end_names_in(names) >= EndNames::likely && names.size() < 4)
    return GraphFormat::edges;
  if (is_named && end_names_in(names) == EndNames::sure) return GraphFormat::edges;
  const std::optional<NumberRows> numbers = numbers_in(table);
  if (!numbers || std::isnan(numbers->rows[0][0]) || std::isnan(numbers->rows[0][1]))
    return GraphFormat::edges;
  const SampleLine& first = table.rows[0];
  Extent size{std::ssize(numbers->rows), std::ssize(numbers->rows[0])};
  const bool is_at_hand = sample.is_whole && !first.is_cut;
  if (!is_named && (first.is_cut || (!sample.is_whole && size.rows <= size.cols + 1 &&
                                     size.cols > widest_edge_list))) {
    size = survey_table(file, sample, {.square = true}, request.poll).size;
  } else if (!is_at_hand) {
    size.rows = largest_side;
  }
  const auto refuse_as = [&](std::string_view other, std::string_view format) {
    first.place.refuse(
        fmt::format("this table may be {}, or edges with {} columns; give --format {}, or choose "
                    "the edges' columns with --columns 1,2,3{}",
                    other, size.cols, format,
                    table.separator == ',' ? ". Write any decimal comma as a point" : ""));
  };
  const bool is_wide = size.cols > widest_edge_list;
  if (size.rows == size.cols) {
    const bool is_adjacency =
        is_wide || !numbers->has_whole_ends() || numbers->looks_like_adjacency();
    if (is_adjacency && !is_named && (size.cols > 3 || !numbers->has_whole_ends()))
      return GraphFormat::matrix;
    if (is_adjacency || (size.cols > 3 && numbers->is_symmetric()))
      refuse_as("an adjacency matrix", "matrix");
  }
  if (is_named || size.cols == 3) return GraphFormat::edges;
  const bool starts_with_two_rows_of_ids =
      numbers->all([](std::size_t i, auto, double x) { return i > 1 || NumberRows::is_whole(x); });
  if (size.rows == 2 && is_wide && starts_with_two_rows_of_ids) return GraphFormat::edge_rows;
  if (starts_with_two_rows_of_ids && (size.rows == 2 || (size.rows == 3 && size.cols > 4)))
    refuse_as("transposed, with the sources and the targets in two rows", "edge-rows");
  if (numbers->could_all_be_vertices() ||
      (size.rows == size.cols &&
       numbers->all([](auto, auto, double x) { return !std::isnan(x); }) && size.cols > 4))
    refuse_as("an adjacency list or a matrix", "adjlist or matrix");
  return GraphFormat::edges;
}

GraphFormat format_of_graph_text(const File& file, const TextSample& sample,
                                 const SourceRequest& request) {
  if (request.input.format != GraphFormat::automatic) return request.input.format;
  if (!request.input.columns.empty() || is_konect(sample)) return GraphFormat::edges;
  if (lower_case(file.name()).find(".adjlist") != std::string::npos) {
    refuse(file.name(),
           "its name calls it an adjacency list, which does not say whether its edges lead both "
           "ways; give --format adjlist, and --undirected if they do");
  }
  if (is_lgl(file, sample)) {
    refuse(file.name(),
           "it seems to be in igraph's LGL format, whose sources are on the lines with #; write it "
           "with write_ncol, or give --format edges if those lines are comments");
  }
  if (is_labelled_square(sample)) return GraphFormat::matrix;
  return is_metis(file, sample) ? GraphFormat::metis : format_of_table(file, sample, request);
}

}  // namespace

SourcePointer open_array(StoredArray array, const SourceRequest& request) {
  const GraphInput& input = request.input;
  const std::vector<Index> shape = array.shape;
  if (input.format == GraphFormat::metis || input.format == GraphFormat::adjacency_list ||
      input.format == GraphFormat::names)
    refuse(array.name, "it is an array of numbers, but that --format is one of text");
  bool lists_edges = input.format != GraphFormat::matrix && request.role == SparseRole::graph;
  if (lists_edges && input.format == GraphFormat::automatic && input.columns.empty()) {
    if (shape.size() != 2 || !array.may_hold_ids()) {
      lists_edges = false;
    } else if (shape[0] == shape[1]) {
      lists_edges =
          (shape[0] == 2 || shape[0] == 3) && small_array_lists_edges(array, request.values);
    } else if (shape[0] == 2 && shape[1] == 3 && array.type().is_integer()) {
      refuse(
          array.name,
          "this 2 x 3 array may be two edges with values, or transposed, with three edges in two "
          "rows; give --format edges or --format edge-rows");
    } else {
      lists_edges = shape[1] == 2 || shape[1] == 3 ||
                    ((shape[0] == 2 || shape[0] == 3) && array.type().is_integer());
    }
  }
  return lists_edges ? open_edge_list({{nullptr, std::move(array)}}, request)
                     : open_dense(std::move(array), request);
}

SourcePointer open_graph_text(const std::shared_ptr<File>& file, const SourceRequest& request) {
  const TextSample sample(*file);
  switch (format_of_graph_text(*file, sample, request)) {
    case GraphFormat::metis:
      return open_metis(file, request);
    case GraphFormat::adjacency_list:
      return open_adjacency_list(file, sample, request);
    case GraphFormat::matrix:
      return open_table(file, sample, request);
    case GraphFormat::edge_rows:
      return open_edge_rows(file, sample, request);
    default:
      return open_edge_list({{.text = file, .sample = &sample}}, request);
  }
}

void require_edge_list(const File& file, const SourceRequest& request) {
  const GraphFormat format = format_of_graph_text(file, TextSample(file), request);
  if (format != GraphFormat::edges && format != GraphFormat::names)
    refuse(file.name(), "it holds a whole graph; only edge lists come in several files");
}

}  // namespace outcore::sources
