#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "machine/machine.h"
#include "outcore/cuts.h"
#include "outcore/matrix.h"

namespace outcore {

enum class BlockId : std::uint32_t {};

struct ArrayShape {
  Tiling tiling;
  std::uint64_t element_bytes = 1;
  /// Of each block of a swept array, whose `tiling` is a column of the longest.
  std::shared_ptr<const std::vector<Index>> lengths = {};
  /// Of an array with more than two axes, or unequal blocks. Its `tiling` is then a grid of the
  /// largest block, with the first axis as the rows and all the others as the columns.
  std::shared_ptr<const Cuts> cuts = {};

  bool is_swept() const { return lengths != nullptr; }
  Extent extent_of(Index i, Index j) const {
    if (cuts) {
      Extent extent{cuts->start(0, i + 1) - cuts->start(0, i), 1};
      for (std::size_t axis = cuts->axes(); axis-- > 1; j /= cuts->grid()[axis]) {
        const Index n = j % cuts->grid()[axis];
        extent.cols *= cuts->start(axis, n + 1) - cuts->start(axis, n);
      }
      return extent;
    }
    return lengths ? Extent{1, (*lengths)[static_cast<std::size_t>(i)]} : tiling.extent_of(i, j);
  }
  std::uint64_t blocks() const {
    const Extent grid = tiling.grid();
    return static_cast<std::uint64_t>(grid.rows * grid.cols);
  }
  /// The space that a tile takes in any memory: whole pages, and at least one.
  std::uint64_t bytes_of(Index i, Index j) const { return bytes_for(extent_of(i, j)); }
  std::uint64_t largest_bytes() const { return bytes_for(tiling.extent_of(0, 0)); }
  std::uint64_t bytes_for(Extent extent) const {
    const auto elements = static_cast<std::uint64_t>(extent.rows * extent.cols);
    return round_up(std::max<std::uint64_t>(elements * element_bytes, 1), page_bytes);
  }
};

struct BlockInfo {
  std::uint64_t bytes;
  std::uint32_t array;
  std::uint32_t row;  ///< In the array's grid of tiles.
  std::uint32_t col;
  bool discarded;  ///< Nothing needs it after the graph.
};

/// Numbers the blocks of some arrays, array by array and row by row.
class BlockTable {
 public:
  /// Returns the id of the array's first block.
  BlockId add(const ArrayShape& shape) {
    const auto first = static_cast<BlockId>(blocks_.size());
    const Extent grid = shape.tiling.grid();
    for (std::uint32_t i = 0; i < grid.rows; ++i) {
      for (std::uint32_t j = 0; j < grid.cols; ++j) {
        blocks_.push_back(
            {shape.bytes_of(i, j), static_cast<std::uint32_t>(arrays_.size()), i, j, false});
      }
    }
    arrays_.push_back(shape);
    return first;
  }

  void discard(BlockId block) { blocks_[index(block)].discarded = true; }

  std::size_t size() const { return blocks_.size(); }
  const BlockInfo& operator[](BlockId block) const { return blocks_[index(block)]; }
  const std::vector<ArrayShape>& arrays() const { return arrays_; }
  const ArrayShape& array_of(BlockId block) const { return arrays_[(*this)[block].array]; }
  Extent extent_of(BlockId block) const {
    return array_of(block).extent_of((*this)[block].row, (*this)[block].col);
  }
  /// Without what fills up its last page.
  std::uint64_t content_bytes(BlockId block) const {
    const Extent extent = extent_of(block);
    return static_cast<std::uint64_t>(extent.rows * extent.cols) * array_of(block).element_bytes;
  }

 private:
  std::vector<ArrayShape> arrays_;
  std::vector<BlockInfo> blocks_;
};

}  // namespace outcore
