/// How an array of any number of axes is cut into blocks.
#pragma once

#include <span>
#include <vector>

#include "outcore/view.h"

namespace outcore {

/// A rectangular part of an array: along each axis, `size` elements from `begin` on.
struct ArrayPart {
  std::vector<Index> begin;
  std::vector<Index> size;
  bool operator==(const ArrayPart&) const = default;
};

/// The blocks form a grid, and are numbered in its C order.
class Cuts {
 public:
  /// Those of a single element, which has no axes.
  Cuts() = default;
  /// Equal tiles, of which the last along each axis may be smaller.
  Cuts(std::vector<Index> shape, std::vector<Index> tile);
  /// The lengths of the blocks along each axis, as Dask gives its chunks.
  static Cuts of_lengths(const std::vector<std::vector<Index>>& lengths);

  std::size_t axes() const { return shape_.size(); }
  const std::vector<Index>& shape() const { return shape_; }
  /// The number of blocks along each axis.
  const std::vector<Index>& grid() const { return grid_; }
  /// The greatest length of a block along each axis.
  const std::vector<Index>& tile() const { return tile_; }
  /// Whether they were made from one tile.
  bool is_even() const { return starts_.empty(); }
  Index blocks() const;

  /// Where the `n`th block along an axis starts. The one after the last starts at the axis's end.
  Index start(std::size_t axis, Index n) const;
  /// The number of the block at a position of the grid. Throws if that lies outside.
  Index number(std::span<const Index> position) const;
  /// The elements of a block.
  ArrayPart part(Index number) const;
  /// The numbers of the blocks that hold elements of `part`, in rising order.
  std::vector<Index> numbers_in(const ArrayPart& part) const;

 private:
  /// Along `axis`, the block that holds `element`.
  Index block_at(std::size_t axis, Index element) const;

  std::vector<Index> shape_;
  std::vector<Index> tile_;
  std::vector<Index> grid_;
  std::vector<std::vector<Index>> starts_;
};

}  // namespace outcore
