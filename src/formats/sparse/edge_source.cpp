/// An edge list in any number of files, of text or arrays.

#include "formats/sparse/edge_array.h"
#include "formats/sparse/edge_lines.h"
#include "formats/sparse/sources.h"
#include "formats/sparse/text_pipeline.h"

namespace outcore::sources {
namespace {

class EdgeSource final : public Source {
 public:
  EdgeSource(const std::vector<EdgeFile>& files, EntryValues values)
      : Source({}, {.has_ids = true, .is_graph = true, .size = {}, .type = {}}, values) {
    bool moves_columns = false;
    for (const auto& [file, is_text] : files) {
      if (!is_text || parts_.empty() || parts_.back().array) parts_.emplace_back();
      Part& part = parts_.back();
      part.bytes += file->size();
      header_.file_bytes += file->size();
      header_.is_text = header_.is_text || is_text;
      if (is_text) {
        LineReader lines(*file);
        const EdgeLayout layout = find_edge_layout(lines, values);
        if (layout.has_header) moves_columns = layout.source != 0 || layout.target != 1;
        if (moves_columns && !layout.has_header && layout.edges > 0) {
          throw Error(ErrorKind::bad_input,
                      file->name() +
                          ": it has no header, but an earlier file's puts the ids in other columns "
                          "than the first two; give each part that header");
        }
        header_.stored += layout.edges;
        texts_.push_back(std::make_unique<EdgeLines>(file, lines, layout, values));
        part.texts.push_back(texts_.back().get());
      } else {
        header_.stored += part.array.emplace(open_edge_array(file)).npy.shape[0];
      }
    }
  }

  SparseFindings read(const Reading& reading) const override {
    SparseFindings findings;
    unsigned marks = 0;
    std::uint64_t before = 0;
    for (const Part& part : parts_) {
      Reading of_part = reading;
      of_part.poll = nullptr;
      of_part.progress = [&](double fraction) {
        const auto done = static_cast<std::uint64_t>(fraction * static_cast<double>(part.bytes));
        report(reading, before + done, header_.file_bytes);
      };
      if (part.array) {
        read_edge_array(*part.array, of_part, values_, marks);
      } else {
        read_text(part.texts, of_part, width_, marks, findings);
      }
      before += part.bytes;
    }
    findings.negative_ids = (marks & Tally::negative_id) != 0;
    return findings;
  }

 private:
  /// An array, or text files that follow one another: the lanes work on several small ones at once.
  struct Part {
    std::optional<StoredArray> array;
    std::vector<const LineFormat*> texts;
    std::uint64_t bytes = 0;
  };

  std::vector<std::unique_ptr<EdgeLines>> texts_;
  std::vector<Part> parts_;
};

}  // namespace

SourcePointer open_edge_list(const std::vector<EdgeFile>& files, EntryValues values) {
  return std::make_unique<EdgeSource>(files, values);
}

}  // namespace outcore::sources
