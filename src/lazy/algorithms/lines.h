/// What the algorithms that work along one axis share. A *line* is the elements, or the blocks,
/// that differ only in their position along that axis.
#pragma once

#include <array>
#include <string_view>

#include "lazy/kernels/kinds.h"
#include "lazy/operation.h"
#include "outcore/lazy_algorithms.h"
#include "support/division.h"
#include "support/parts.h"

namespace outcore::lazy {
inline namespace algorithms {

/// A tile in C order, seen as one of three axes, of which the lines run along the second.
struct Lines {
  Lines(std::span<const Index> size, std::size_t axis)
      : outer(product_of(size.first(axis))),
        length(size[axis]),
        inner(product_of(size.subspan(axis + 1))) {}

  Index count() const { return outer * inner; }
  /// Of the first element of a line. Its others follow at steps of `inner`.
  Index offset(Index line) const { return line / inner * length * inner + line % inner; }

  Index outer;
  Index length;
  Index inner;
};

/// Where a block lies in its line of blocks.
struct BlockLine {
  BlockLine(const Cuts& cuts, std::size_t axis, Index number)
      : step(Lines(cuts.grid(), axis).inner),
        position(number / step % cuts.grid()[axis]),
        line(number / step / cuts.grid()[axis] * step + number % step) {}

  /// The number of this line's `n`th block, in cuts that differ at most along the axis.
  Index block(const Cuts& cuts, std::size_t axis, Index n) const {
    return (line / step * cuts.grid()[axis] + n) * step + line % step;
  }

  Index step;
  Index position;
  Index line;
};

inline Shape with_length(Shape shape, std::size_t axis, Index length) {
  shape[axis] = length;
  return shape;
}

/// Calls `function(T{})` with a plain type of that size, for kernels that only move elements.
template <class Function>
void with_width(Index bytes, const Function& function) {
  if (bytes == 1) return function(std::uint8_t{});
  if (bytes == 2) return function(std::uint16_t{});
  if (bytes == 4) return function(std::uint32_t{});
  if (bytes == 8) return function(std::uint64_t{});
  return function(std::array<std::uint64_t, 2>{});
}

template <class T>
T* typed(std::byte* data) {
  return reinterpret_cast<T*>(data);
}
template <class T>
const T* typed(const std::byte* data) {
  return reinterpret_cast<const T*>(data);
}

/// Throws an `Error` that begins with the operation's name.
[[noreturn]] void refuse_operands(std::string_view operation, std::string_view cause);
void require_axis(std::string_view operation, const Expression& x, std::size_t axis);

/// The most bytes of a line that one task should take whole.
Index longest_line_bytes(const Grain& grain);
/// The length along `axis` that brings `tile` to about `tile_bytes`.
Index filling_length(const Grain& grain, const Shape& tile, std::size_t axis, Index bytes_each);
/// For an operation that is composed of others: `x` in its natural tiles.
Blocks blocks_of(Lowering& lowering, const Expression& x);

/// Moves `axis` to the end, and back.
Expression axis_to_end(const Expression& x, std::size_t axis);
Expression axis_from_end(const Expression& x, std::size_t axis);
/// Replaces the last `count` axes with others that hold as many elements.
Expression reshape_end(const Expression& x, std::size_t count, const Shape& lengths);
/// Exchanges the last two axes.
Expression transpose_end(const Expression& x);
/// Cuts an axis off at `length`, or continues it with `element`, which has no axes.
Expression fit_length(const Expression& x, std::size_t axis, Index length,
                      const Expression& element);
/// Each element's position along `axis`.
Expression positions_along(const Shape& shape, std::size_t axis);

/// A kernel from one tile of `x` to the same tile of the result, which has that type.
using TileFunction = std::function<void(const Blockwise::Tile& from, std::byte* to)>;
Expression map_tiles(std::string name, std::string parameters, const Expression& x, Scalar scalar,
                     TileFunction function);

}  // namespace algorithms
}  // namespace outcore::lazy
