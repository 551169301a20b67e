/// An adjacency list: on each line a vertex, and then its neighbours. A vertex may have no edge, so
/// all are read as names, which stand on their own.

#include "io/edges/edge_lines.h"
#include "io/entries/lanes.h"
#include "io/entries/sources.h"
#include "io/text/cell_stream.h"
#include "io/text/cells.h"

namespace outcore::sources {
namespace {

class AdjacencySource final : public Source {
 public:
  AdjacencySource(std::shared_ptr<const File> file, char separator, const SparseHeader& header,
                  EntryValues values)
      : Source(file->name(), header, values), file_(std::move(file)), separator_(separator) {}

  SparseFindings read(const Reading& reading) const override {
    CellStream cells(*file_, separator_, reading.poll);
    std::optional<std::uint64_t> vertex;
    take_turns(reading, width_, reading.memory, [&](Batch& batch) {
      while (batch.count < Batch::capacity) {
        std::optional<std::string_view> name = cells.next_cell();
        if (!name) {
          if (!cells.next_filled_line()) return false;
          vertex.reset();
          continue;
        }
        // People also write `1: 2, 3`.
        if (separator_ == Cells::blanks &&
            (name->ends_with(',') || (!vertex && name->ends_with(':'))))
          name->remove_suffix(1);
        if (name->empty() && !vertex)
          cells.refuse("its first cell is empty; give --format matrix for an adjacency matrix");
        if (name->empty() || *name == ":" || *name == "->") continue;
        if (separator_ == Cells::blanks && name->find_first_of(",{[") != std::string_view::npos)
          cells.refuse("an adjacency list holds only vertices, with blanks between them");
        check_vertex_name(cells.place(), *name);
        const std::uint64_t id = reading.id_of(*name);
        if (vertex) batch.put(batch.count++, {*vertex, id});
        if (!vertex) vertex = id;
      }
      return true;
    });
    file_->drop_pages(0, 0);
    return {};
  }

 private:
  std::shared_ptr<const File> file_;
  char separator_;
};

}  // namespace

SourcePointer open_adjacency_list(const std::shared_ptr<File>& file, const TextSample& sample,
                                  EntryValues values) {
  char separator = Cells::blanks;
  for (const SampleLine& line : sample.lines) {
    const bool has_colon = line.text.find(": ") != std::string::npos;
    if (separator == Cells::blanks && !has_colon) separator = Cells::separator_of(line.text);
  }
  const SparseHeader header{
      .has_ids = true,
      .has_names = true,
      .names_may_be_numbers = true,
      .is_graph = true,
      .size = {},
      .type = {},
      .stored = sample.all_lines,
      .file_bytes = file->size(),
      .is_text = true,
      .traits = {.format = "adjacency list", .values = GraphTraits::Values::none}};
  return std::make_unique<AdjacencySource>(file, separator, header, values);
}

}  // namespace outcore::sources
