#include "io/text/text_sample.h"

#include <algorithm>

#include "io/text/cells.h"
#include "io/text/fields.h"

namespace outcore::sources {

TextSample::TextSample(const File& file) {
  constexpr std::size_t most_lines = 2048;
  constexpr std::size_t most_comments = 128;
  constexpr std::size_t longest_comment = 1024;
  constexpr std::uint64_t sample_bytes = 3 * LineReader::longest_line;
  LineReader reader(file);
  std::uint64_t blank_lines = 0;
  std::uint64_t bytes = 0;
  try {
    while (bytes < sample_bytes || lines.size() < 3) {
      const std::optional<std::string_view> text = reader.next_part(" \t,;");
      is_whole = !text && all_lines == lines.size();
      if (!text) break;
      if (lines.empty()) end = reader.line_end();
      if (!holds_nothing(*text)) {
        bytes += text->size() + 1;
        if (++all_lines > most_lines) continue;
        lines.push_back({std::string(*text), reader.place(), reader.line_start(),
                         std::exchange(blank_lines, 0), reader.is_inside_line()});
        end = reader.line_end();
      } else if (text->find_first_of("#%") == std::string_view::npos) {
        ++blank_lines;
      } else if (lines.size() <= most_lines_above_data) {
        if (comments.size() == most_comments) comments.pop_back();
        comments.push_back({std::string(text->substr(0, longest_comment)), reader.place(), {}});
      }
      while (reader.is_inside_line()) bytes += reader.next_part(" \t,;").value_or("").size();
    }
  } catch (const Error&) {
    // The reading will meet this fault in its turn, after any in the lines above it.
    if (lines.empty()) throw;
  }
  compressed = reader.compressed();
  if (bytes < sample_bytes) return;
  const auto text_bytes = static_cast<double>(std::max(bytes, reader.guess_text_bytes()));
  all_lines = static_cast<std::uint64_t>(static_cast<double>(all_lines) * text_bytes /
                                         static_cast<double>(bytes));
}

bool holds_nothing(std::string_view line) {
  const std::size_t start = line.find_first_not_of(" \t,;\"");
  if (start == std::string_view::npos) return true;
  if (line[start] != '#' && line[start] != '%') return false;
  // A spreadsheet puts quotes around a comment with a comma in it, but so it does around a name.
  const bool is_quoted = start > 0 && line[start - 1] == '"';
  if (is_quoted) return Cells(line, Cells::separator_of(line), 2).size() < 2;
  return line.find_first_of(",;") > start && !is_spreadsheet_error(line.substr(start));
}

std::vector<std::string_view> all_cells(std::string_view line, char separator) {
  std::vector<std::string_view> all;
  for (;;) {
    const Cells cells(line, separator);
    for (std::size_t i = 0; i < cells.size(); ++i) all.push_back(cells[i]);
    if (cells.size() < Cells::most || cells.rest().empty()) return all;
    line = cells.rest();
  }
}

}  // namespace outcore::sources
