/// Chooses the fields of an `EdgeArray`.

#include "io/edges/edge_array.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "io/entries/sources.h"
#include "support/text.h"

namespace outcore::sources {
namespace {

/// Without names, the ends come first and a third column is a length.
EdgeColumns columns_by_place(std::size_t first, std::size_t count) {
  if (count == first + 2) return {first, first + 1};
  return {first, first + 1, first + 2, GraphTraits::Values::lengths};
}

void require_columns(const std::string& name, const EdgeColumns& columns, std::size_t count) {
  if (std::max({columns.source, columns.target, columns.value.value_or(0)}) < count) return;
  refuse(name, fmt::format("--columns: an edge has only {} numbers", count));
}

GraphTraits traits_of(const EdgeColumns& columns, ColumnNames names, bool is_transposed) {
  return {.format = is_transposed ? "rows of sources and targets" : "edge list",
          .columns = {name_of_column(columns.source, names), name_of_column(columns.target, names)},
          .origin_of_values = (is_transposed ? "row " : "column ") +
                              name_of_column(columns.value.value_or(0), names),
          .values = columns.values,
          .lengths_in_doubt = columns.lengths_in_doubt};
}

EdgeColumns columns_of_table(const std::string& table, ColumnNames names,
                             const SourceRequest& request) {
  if (!request.input.columns.empty()) return columns_as_asked(table, request.input.columns, names);
  const bool is_unnamed = std::ranges::all_of(names, &std::string_view::empty);
  if (names.size() >= 2 && !is_unnamed && !is_numbering(names)) {
    const SampleLine header{fmt::to_string(fmt::join(names, ",")), {table, 1}, {}};
    const EdgeColumns columns = columns_by_names(header, names, request.values);
    if (columns.source_in_doubt)
      refuse_header(header,
                    "the source follows the target, so another column may hold the sources");
    return columns;
  }
  const std::size_t first = !is_unnamed && starts_with_index(names) ? 1 : 0;
  if (names.size() == first + 2 || names.size() == first + 3)
    return columns_by_place(first, names.size());
  refuse(table, fmt::format("it has {} columns, but an edge list without names for them has 2 or "
                            "3; choose them with --columns SOURCE,TARGET[,VALUE]",
                            names.size()));
}

EdgeArray::Field field_of(const TableOfEdges& table, ColumnNames names, std::size_t column) {
  const std::string name = fmt::format("{}: column {}", table.name, name_of_column(column, names));
  const auto& open = table.columns[column].open;
  std::shared_ptr<const ArraySource> source = open ? open() : nullptr;
  if (!source) refuse(name, "it holds neither numbers nor text");
  StoredArray array = StoredArray::of(std::move(source));
  array.name = name;
  array.fortran_order = false;
  const bool is_text = array.shape.size() == 2 && array.scalar == Scalar::uint8;
  if (!is_text && array.shape.size() != 1)
    refuse(name, "it must be a vector of numbers, or text with a row of bytes for each edge");
  const Index step = is_text ? array.shape[1] : 1;
  if (static_cast<std::size_t>(step) > longest_vertex_name)
    refuse(name, fmt::format("a name is longer than the limit of {} bytes", longest_vertex_name));
  return {std::move(array), 0, step, 0, is_text};
}

/// For Gephi's column `Type`. A column of that name may also mean something else.
bool says_undirected(const EdgeArray::Field& types, const std::function<void()>& poll) {
  if (!types.is_text || types.array.elements() == 0) return false;
  const SmallBuffer buffer;
  ArrayStream stream(types.array, buffer.span());
  std::string row(types.step, '\0');
  const std::string first = lower_case(read_text_row(stream, row));
  if (first != "undirected" && first != "directed") return false;
  for (Index edge = 1; edge < types.array.shape[0]; ++edge) {
    if (poll && edge % Batch::capacity == 0) poll();
    if (lower_case(read_text_row(stream, row)) == first) continue;
    refuse(types.array.name,
           fmt::format("the type of edge {} (counting from 0) differs from the first's; list each "
                       "undirected edge both ways, and choose the ends with --columns",
                       edge));
  }
  return first == "undirected";
}

}  // namespace

EdgeArray::EdgeArray(StoredArray stored, const GraphInput& input) : name(stored.name) {
  constexpr Index most_fields = 16;
  const std::vector<Index>& shape = stored.shape;
  const bool has_two_long_rows = shape.size() == 2 && shape[0] == 2 && shape[1] > 3;
  const bool is_transposed =
      input.format == GraphFormat::edge_rows ||
      (input.format == GraphFormat::automatic && input.columns.empty() && has_two_long_rows);
  const Index count = shape.size() == 2 ? shape[is_transposed ? 0 : 1] : 0;
  if (count < 2 || count > (input.columns.empty() ? 3 : most_fields)) {
    refuse(name,
           fmt::format("its shape is ({}), but an edge list has 2 or 3 columns; "
                       "--columns chooses among up to {}, --format edge-rows reads 2 or 3 rows, "
                       "and --format matrix reads a matrix",
                       fmt::join(shape, ", "), most_fields));
  }
  if (!stored.may_hold_ids()) refuse(name, "an edge list must hold integers or real numbers");
  const EdgeColumns columns = input.columns.empty() ? columns_by_place(0, count)
                                                    : columns_as_asked(name, input.columns, {});
  require_columns(name, columns, count);
  traits = traits_of(columns, {}, is_transposed);
  edges = shape[is_transposed ? 1 : 0];
  // Edge by edge, each chunk is decoded once.
  if (stored.heap_bytes() > 0) stored.fortran_order = is_transposed;
  is_interleaved = stored.fortran_order == is_transposed;
  file_bytes = stored.file_bytes;
  heap_bytes = stored.heap_bytes();
  const auto add = [&](Index column) {
    fields.push_back(is_interleaved ? Field{stored, 0, count, column}
                                    : Field{stored, column * edges});
  };
  add(columns.source);
  add(columns.target);
  if (columns.value) add(*columns.value);
}

EdgeArray::EdgeArray(const TableOfEdges& table, const SourceRequest& request) : name(table.name) {
  const GraphFormat format = request.input.format;
  if (format != GraphFormat::automatic && format != GraphFormat::edges &&
      format != GraphFormat::names)
    refuse(
        name,
        "it is a table of edges, to which that --format does not apply; pass a matrix as an array");
  std::vector<std::string_view> names;
  for (const TableOfEdges::Column& column : table.columns) names.emplace_back(column.name);
  const EdgeColumns columns = columns_of_table(name, names, request);
  require_columns(name, columns, names.size());
  traits = traits_of(columns, names, false);
  fields = {field_of(table, names, columns.source), field_of(table, names, columns.target)};
  has_names = format == GraphFormat::names || fields[0].is_text || fields[1].is_text;
  for (const Field& end : fields) {
    if (!end.array.may_hold_ids()) refuse(end.array.name, "vertices are whole numbers or text");
  }
  const SparseHeader header{.is_graph = true, .size = {}, .type = {}, .traits = traits};
  if (values_to_read(header, request.values) != EntryValues::ignored) {
    const Field& values = fields.emplace_back(field_of(table, names, *columns.value));
    if (values.is_text || values.array.type().is_complex()) {
      refuse(values.array.name,
             "its values are not real numbers; choose another column with --columns, or none with "
             "--unweighted");
    }
  }
  edges = fields[0].array.shape[0];
  for (const Field& field : fields) {
    if (field.array.shape[0] != edges) refuse(name, "its columns differ in length");
    file_bytes += field.array.file_bytes;
    heap_bytes += field.array.heap_bytes();
  }
  if (columns.direction)
    traits.undirected = says_undirected(field_of(table, names, *columns.direction), request.poll);
}

}  // namespace outcore::sources
