#pragma once

#include <optional>
#include <string_view>

#include "io/text/line_reader.h"

namespace outcore {

/// Reads a text table cell by cell, so its lines may be of any length.
class CellStream {
 public:
  /// A `separator` of ' ' stands for any run of blanks and tabs.
  CellStream(const File& file, char separator, std::function<void()> poll = {})
      : lines_(file, std::move(poll)), separator_(separator) {}

  /// Moves to the next line that is no comment. Returns false at the end of the file.
  bool next_line();
  /// Moves to the next line that has a cell which is not empty.
  bool next_filled_line();
  /// The next cell of this line, without its quotes and the blanks around it. It is valid until the
  /// next call. A `#` or `%` after a blank ends the line.
  std::optional<std::string_view> next_cell();

  LinePlace place() const { return lines_.place(); }
  [[noreturn]] void refuse(const std::string& cause) const { lines_.refuse(cause); }

 private:
  std::optional<std::string_view> next_part();

  LineReader lines_;
  char separator_;
  std::string_view rest_;  ///< Of the part of the line that is at hand.
  bool has_ended_ = true;
};

}  // namespace outcore
