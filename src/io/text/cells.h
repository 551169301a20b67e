#pragma once

#include <array>
#include <string>
#include <string_view>

namespace outcore::sources {

/// The cells of a row of a table, without their quotes and the blanks around them.
class Cells {
 public:
  static constexpr std::size_t most = 64;
  /// As a separator, it stands for any run of blanks and tabs. With the others a cell may be empty.
  static constexpr char blanks = ' ';

  /// Stops after `wanted` cells, unless all are empty so far, and at a comment: a `#` or `%` at the
  /// start or after a blank.
  Cells(std::string_view line, char separator, std::size_t wanted = most);

  /// What ends the first cell of a line: a comma, a semicolon, a tab or `blanks`.
  static char separator_of(std::string_view line);

  /// Empty cells at the end do not count.
  std::size_t size() const { return size_; }
  std::string_view operator[](std::size_t i) const {
    return i < size_ ? std::string_view(cells_[i].begin, cells_[i].end) : std::string_view();
  }
  /// What follows the cells that were wanted.
  std::string_view rest() const { return rest_; }

 private:
  /// Unlike a view, it costs nothing to construct.
  struct Cell {
    const char* begin;
    const char* end;
  };

  std::array<Cell, most> cells_;
  std::size_t size_ = 0;
  std::string_view rest_;
};

/// What a quoted cell stands for: it has its own quotes doubled.
std::string undoubled(std::string_view cell);

}  // namespace outcore::sources
