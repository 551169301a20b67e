/// Row interchanges over a column of tiles. The CPU and the GPU share this index arithmetic.
#pragma once

#include <cstdint>

namespace outcore::dense {

using Index = std::int64_t;  // As in outcore/kernel.h, which is C++20; nvcc reads this as C++17.

/// Some of a panel's interchanges. Rows are counted from the top of the column's first tile.
///
/// A panel is factored in strips of `strip` columns, and `pivots` holds what getrf returned for
/// each strip: rows counted from 1 at the strip's first diagonal element.
struct Interchanges {
  Index offset;  ///< The row of the panel's first diagonal element.
  Index strip;
  Index first;  ///< The panel's columns `first` to `first + count`.
  Index count;
  bool undo = false;

  struct Pair {
    Index row;
    Index other;
  };

  /// The rows to exchange at `step`, from 0 to `count`.
  constexpr Pair at(Index step, const int* pivots) const {
    const Index column = first + (undo ? count - 1 - step : step);
    return {offset + column, offset + column / strip * strip + pivots[column] - 1};
  }
};

/// The start of a row, given the starts of tiles that are `tile_rows` high, but for the last.
template <class Tiles>
constexpr auto row_start(const Tiles& tiles, Index tile_rows, Index cols, Index row) {
  return tiles(row / tile_rows) + row % tile_rows * cols;
}

}  // namespace outcore::dense
