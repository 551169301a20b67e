/// A table of numbers in text, as a dense matrix or as rows of sources and targets. An element's
/// place follows from the count of those before it, so one lane parses at a time.

#include <fmt/core.h>

#include "io/edges/edge_lines.h"
#include "io/entries/lanes.h"
#include "io/entries/sources.h"
#include "io/table/table_survey.h"
#include "io/text/cells.h"

namespace outcore::sources {
namespace {

std::string_view surveyed_cell(CellStream& cells) {
  const std::optional<std::string_view> cell = cells.next_cell();
  if (!cell) cells.refuse("it was changed during the run");
  return *cell;
}

/// The ids of the columns' labels are kept in the memory of a reading.
constexpr Index most_labelled_vertices = EntrySource::least_bytes / sizeof(std::uint64_t);

class TableSource final : public Source {
 public:
  TableSource(std::shared_ptr<const File> file, const TextTable& table, const SparseHeader& header,
              const SourceRequest& request)
      : Source(file->name(), header, request.values),
        file_(std::move(file)),
        table_(table),
        takes_infinity_(request.role == SparseRole::graph),
        keeps_zeros_(request.keeps_zeros()) {}

  SparseFindings read(const Reading& reading) const override {
    CellStream cells(*file_, table_.separator, reading.poll);
    const auto length = static_cast<std::uint64_t>(table_.size.cols);
    std::span<std::byte> memory = reading.memory;
    const auto id_of = [&](std::string_view label) {
      check_vertex_name(cells.place(), label);
      return reading.id_of(undoubled(label));
    };
    auto* const ids = carve_array<std::uint64_t>(memory, header_.has_names ? table_.size.cols : 0);
    if (header_.has_names) {
      std::uint64_t count = 0;
      table_.read_header(cells,
                         [&](std::string_view label) { ids[count++ % length] = id_of(label); });
      if (count != length) cells.refuse("it was changed during the run");
    }
    std::uint64_t done = 0;
    std::uint64_t row = 0;
    take_turns(reading, width_, memory, [&](Batch& batch) {
      for (Index n = 0; n < Batch::capacity && done < header_.stored; ++n, ++done) {
        const std::uint64_t col = done % length;
        if (col == 0) {
          const std::string_view label = table_.next_row(cells);
          row = header_.has_names ? id_of(label) : done / length;
        }
        const std::string_view cell = surveyed_cell(cells);
        const std::complex<double> value = read_table_cell(cells.place(), cell, takes_infinity_);
        if ((value == 0.0 && !keeps_zeros_) || value == HUGE_VAL) continue;
        batch.put(batch.count++, header_.is_vector
                                     ? Item{done, 0, value}
                                     : Item{row, header_.has_names ? ids[col] : col, value});
      }
      report(reading, done, header_.stored);
      return done < header_.stored;
    });
    file_->drop_pages(0, 0);
    return {};
  }

 private:
  std::shared_ptr<const File> file_;
  TextTable table_;
  bool takes_infinity_;
  bool keeps_zeros_;
};

/// Each row has a stream of its own, and they are read side by side.
class EdgeRowsSource final : public Source {
 public:
  EdgeRowsSource(std::shared_ptr<const File> file, const TextTable& table,
                 const SparseHeader& header, EntryValues values)
      : Source(file->name(), header, values), file_(std::move(file)), table_(table) {}

  SparseFindings read(const Reading& reading) const override {
    std::array<std::optional<CellStream>, 3> rows;
    for (int n = 0; n < 2 + width_; ++n) {
      rows[n].emplace(*file_, table_.separator, reading.poll);
      for (int skipped = 0; skipped <= n; ++skipped) table_.next_row(*rows[n]);
    }
    unsigned marks = 0;
    const auto next_id = [&](CellStream& row) {
      const std::string_view cell = surveyed_cell(row);
      return read_vertex_id(row.place(), cell, cell, marks);
    };
    std::uint64_t done = 0;
    take_turns(reading, width_, reading.memory, [&](Batch& batch) {
      for (; batch.count < Batch::capacity && done < header_.stored; ++done) {
        Item item{next_id(*rows[0]), next_id(*rows[1])};
        if (width_ > 0)
          item.value = read_real(rows[2]->place(), surveyed_cell(*rows[2]), lengths());
        batch.put(batch.count++, item);
      }
      report(reading, done, header_.stored);
      return done < header_.stored;
    });
    file_->drop_pages(0, 0);
    return {.negative_ids = (marks & Tally::negative_id) != 0};
  }

 private:
  std::shared_ptr<const File> file_;
  TextTable table_;
};

}  // namespace

SourcePointer open_table(const std::shared_ptr<File>& file, const TextSample& sample,
                         const SourceRequest& request) {
  const bool is_graph = request.role == SparseRole::graph;
  const TextTable table = survey_table(
      *file, sample, is_graph ? ExpectedShape{.square = true} : request.shape, request.poll);
  const auto [rows, cols] = table.size;
  const bool has_same_labels =
      table.has_labels && table.row_labels.as_set == table.column_labels.as_set;
  const bool counts_both_ways = table.first_label && table.row_labels == table.column_labels;
  const bool has_names = is_graph && has_same_labels && rows == cols && !counts_both_ways;
  if (is_graph && !has_names && !table.first_label) {
    refuse(
        file->name(),
        "the rows of this matrix have names, and its columns do not have the same; give them the "
        "same, or write it as an edge list or without names");
  }
  if (has_names && request.values == EntryValues::numbers) {
    refuse(file->name(),
           "a folder would have the rows of this matrix in the order of their labels, and so be "
           "another matrix; write it as an edge list or without labels");
  }
  if (has_names && cols > most_labelled_vertices) {
    refuse(file->name(),
           fmt::format("a matrix with labels has at most {} vertices; write it as an edge list",
                       most_labelled_vertices));
  }
  // As `numpy.loadtxt` has it, one row or one column is a vector.
  const bool is_vector =
      !is_graph && !request.shape.square && (cols == 1 || (rows == 1 && request.shape.rows != 1));
  const SparseHeader header{
      .has_ids = has_names,
      .has_names = has_names,
      .names_may_be_numbers = true,
      .is_graph = has_names,
      .is_vector = is_vector,
      .size = has_names   ? Extent{}
              : is_vector ? Extent{rows * cols, 1}
                          : table.size,
      .first_index = is_graph && !has_names ? *table.first_label : 0,
      .type = table.type,
      .stored = static_cast<std::uint64_t>(rows * cols),
      .file_bytes = file->size(),
      .is_text = true,
      .traits = {.format = "dense matrix", .is_dense = true},
      .row_labels = is_vector && cols > 1 ? table.column_labels : table.row_labels,
      .column_labels = table.column_labels};
  return std::make_unique<TableSource>(file, table, header, request);
}

SourcePointer open_edge_rows(const std::shared_ptr<File>& file, const TextSample& sample,
                             const SourceRequest& request) {
  const TextTable table = survey_table(*file, sample, {.rows = 2}, request.poll);
  const auto [rows, cols] = table.size;
  // The sources may count from 0, above the targets and the values.
  if (table.header_could_be_row) refuse_first_line({file->name(), table.header_line});
  if (rows != 2 && rows != 3) {
    refuse(file->name(),
           fmt::format("it has {} rows, but --format edge-rows takes a row of sources, "
                       "a row of targets and perhaps a row of values",
                       rows));
  }
  const SparseHeader header{
      .has_ids = true,
      .is_graph = true,
      .size = {},
      .type = {},
      .stored = static_cast<std::uint64_t>(cols),
      .file_bytes = file->size(),
      .is_text = true,
      .traits = {.format = "rows of sources and targets",
                 .origin_of_values = "row 3",
                 .values = rows == 3 ? GraphTraits::Values::lengths : GraphTraits::Values::none}};
  return std::make_unique<EdgeRowsSource>(file, table, header, request.values);
}

}  // namespace outcore::sources
