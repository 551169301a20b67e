/// The first lines of a text file, from which its layout is told.
#pragma once

#include <string>
#include <vector>

#include "io/text/line_reader.h"

namespace outcore::sources {

/// Titles and a header.
constexpr std::size_t most_lines_above_data = 20;

struct SampleLine {
  std::string text;
  LinePlace place;
  TextPosition start;
  std::uint64_t blank_lines_above = 0;  ///< Since the last line with contents.
  bool is_cut = false;                  ///< Only the start of a very long line is here.
};

struct TextSample {
  explicit TextSample(const File& file);

  std::vector<SampleLine> lines;     ///< Those with contents.
  std::vector<SampleLine> comments;  ///< The first few, and the last.
  bool is_whole = false;
  bool compressed = false;
  TextPosition end;             ///< Of the last of `lines`, or else of the file.
  std::uint64_t all_lines = 0;  ///< With contents, in the whole file. It may be a guess.
};

/// Whether a line is blank, a comment or a row of empty cells.
bool holds_nothing(std::string_view line);

/// All cells of a line, as `Cells` finds the first few.
std::vector<std::string_view> all_cells(std::string_view line, char separator);

}  // namespace outcore::sources
