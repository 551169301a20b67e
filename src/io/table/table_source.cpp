/// A table of numbers in text, as a dense matrix or as rows of sources and targets. An element's
/// place follows from the count of those before it, so one lane parses at a time.

#include <fmt/core.h>

#include "io/edges/edge_lines.h"
#include "io/entries/lanes.h"
#include "io/entries/sources.h"
#include "io/table/table_survey.h"

namespace outcore::sources {
namespace {

std::string_view surveyed_cell(CellStream& cells) {
  const std::optional<std::string_view> cell = cells.next_cell();
  if (!cell) cells.refuse("it was changed during the run");
  return *cell;
}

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
    std::uint64_t done = 0;
    take_turns(reading, width_, reading.memory, [&](Batch& batch) {
      for (Index n = 0; n < Batch::capacity && done < header_.stored; ++n, ++done) {
        if (done % length == 0) table_.next_row(cells);
        const std::string_view cell = surveyed_cell(cells);
        const std::complex<double> value = read_table_cell(cells.place(), cell, takes_infinity_);
        if ((value == 0.0 && !keeps_zeros_) || value == HUGE_VAL) continue;
        batch.put(batch.count++, header_.is_vector ? Item{done, 0, value}
                                                   : Item{done / length, done % length, value});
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
  if (is_graph && !table.first_label) {
    refuse(file->name(),
           "the rows of this matrix have names, which would be lost; write it as an edge list, or "
           "without the names");
  }
  const auto [rows, cols] = table.size;
  // As `numpy.loadtxt` has it, one row or one column is a vector.
  const bool is_vector =
      !is_graph && !request.shape.square && (cols == 1 || (rows == 1 && request.shape.rows != 1));
  const SparseHeader header{.is_vector = is_vector,
                            .size = is_vector ? Extent{rows * cols, 1} : table.size,
                            .first_index = is_graph ? *table.first_label : 0,
                            .type = table.type,
                            .stored = static_cast<std::uint64_t>(rows * cols),
                            .file_bytes = file->size(),
                            .is_text = true,
                            .traits = {.format = "dense matrix", .is_dense = true}};
  return std::make_unique<TableSource>(file, table, header, request);
}

SourcePointer open_edge_rows(const std::shared_ptr<File>& file, const TextSample& sample,
                             const SourceRequest& request) {
  const TextTable table = survey_table(*file, sample, {.rows = 2}, request.poll);
  const auto [rows, cols] = table.size;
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
