#include "runtime/block_groups.h"

#include <cmath>
#include <numeric>

#include "runtime/budget.h"
#include "support/parts.h"

namespace outcore::detail {
namespace {

/// How often a chunk is decoded, on average, if an axis is read in groups of `blocks`.
double readings_of_a_chunk(const Cuts& cuts, std::size_t axis, Index blocks, Index chunk) {
  if (blocks >= cuts.grid()[axis]) return 1;
  const Index length = blocks * cuts.tile()[axis];
  const Index span = std::min(chunk, cuts.shape()[axis]);
  const Index shared = cuts.is_even() ? std::gcd(length, chunk) : 1;
  return static_cast<double>(length + span - shared) / static_cast<double>(length);
}

/// Lengthens one axis at a time: that which saves the most decoding for its memory.
std::vector<Index> group_for_chunks(const Cuts& cuts, const std::vector<Index>& chunk, Index most) {
  constexpr double least_gain = 0.05;
  std::vector<Index> size(cuts.axes(), 1);
  for (;;) {
    double best_gain = least_gain;
    std::vector<Index> best = size;
    for (std::size_t axis = 0; axis < size.size(); ++axis) {
      const Index longest = std::min(cuts.grid()[axis], most / (product_of(size) / size[axis]));
      const double now = readings_of_a_chunk(cuts, axis, size[axis], chunk[axis]);
      for (Index blocks = size[axis] + 1; blocks <= longest; ++blocks) {
        const double gain = std::log(now / readings_of_a_chunk(cuts, axis, blocks, chunk[axis])) /
                            std::log(static_cast<double>(blocks) / static_cast<double>(size[axis]));
        if (gain <= best_gain) continue;
        best_gain = gain;
        best = size;
        best[axis] = blocks;
      }
    }
    if (best == size) return size;
    size = std::move(best);
  }
}

}  // namespace

Cuts group_blocks(const Cuts& cuts, std::uint64_t block_bytes, std::uint64_t spare,
                  const ArrayInfo& stored) {
  const auto most = static_cast<Index>(std::min(Budget::io_task_tiles, 1 + spare / block_bytes));
  if (!stored.chunk.empty()) return {cuts.grid(), group_for_chunks(cuts, stored.chunk, most)};
  std::vector<Index> size(cuts.axes(), 1);
  for (std::size_t n = 0; n < size.size(); ++n) {
    const std::size_t axis = stored.fortran_order ? n : size.size() - 1 - n;
    if (cuts.shape()[axis] <= 1) continue;
    const Index groups = (cuts.grid()[axis] + most - 1) / most;
    size[axis] = (cuts.grid()[axis] + groups - 1) / groups;
    break;
  }
  return {cuts.grid(), size};
}

ArrayPart elements_of(const Cuts& cuts, const ArrayPart& group) {
  ArrayPart part = group;
  for (std::size_t axis = 0; axis < cuts.axes(); ++axis) {
    part.begin[axis] = cuts.start(axis, group.begin[axis]);
    part.size[axis] = cuts.start(axis, group.begin[axis] + group.size[axis]) - part.begin[axis];
  }
  return part;
}

std::vector<Block<std::byte>> blocks_of(const Array& array, const std::vector<Index>& numbers) {
  std::vector<Block<std::byte>> blocks;
  blocks.reserve(numbers.size());
  for (const Index number : numbers) blocks.push_back(array.block(number));
  return blocks;
}

}  // namespace outcore::detail
