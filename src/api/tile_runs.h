/// How loads and saves cut a matrix into tasks.
#pragma once

#include <algorithm>
#include <vector>

#include "api/engine.h"
#include "formats/element_type.h"

namespace outcore::detail {

/// The size of a staging buffer, given the memory that the task may add to one tile.
constexpr std::uint64_t staging_bytes(std::uint64_t spare) {
  return std::clamp(round_down(spare / 8, page_bytes), 128 * kib, 2 * mib);
}

/// Each row, or each column, of an array's tiles, cut into runs of equal length.
class TileRuns {
 public:
  /// A run takes at most `spare` bytes more than one tile.
  TileRuns(const Array& array, bool downward, std::uint64_t spare) : downward_(downward) {
    const Extent grid = array.shape.tiling.grid();
    along_ = downward ? grid.rows : grid.cols;
    const auto longest = static_cast<Index>(
        std::min(Budget::io_task_tiles, 1 + spare / array.shape.largest_bytes()));
    per_line_ = (along_ + longest - 1) / longest;
    count_ = per_line_ * (downward ? grid.cols : grid.rows);
  }

  Index count() const { return count_; }

  TileRun operator[](Index n) const {
    const Index line = n / per_line_;
    const Index begin = n % per_line_ * along_ / per_line_;
    const Index end = (n % per_line_ + 1) * along_ / per_line_;
    return {downward_ ? begin : line, downward_ ? line : begin, end - begin, downward_};
  }

  /// The run that holds a tile.
  Index containing(Index i, Index j) const {
    return (downward_ ? j : i) * per_line_ + (((downward_ ? i : j) + 1) * per_line_ - 1) / along_;
  }

  static std::vector<Block<std::byte>> blocks(Array& array, const TileRun& run) {
    std::vector<Block<std::byte>> blocks;
    for (Index n = 0; n < run.count; ++n) blocks.push_back({{&array, run.row(n), run.col(n)}});
    return blocks;
  }

 private:
  bool downward_;
  Index along_;
  Index per_line_;
  Index count_;
};

}  // namespace outcore::detail
