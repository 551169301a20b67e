/// How a grid is cut into tiles, and a variable into blocks.
///
/// Coordinates may run on past a periodic edge, into the next *image* of the grid.
#pragma once

#include <limits>
#include <vector>

#include "workloads/stencil/language/program.h"

namespace outcore::stencil {

/// A checkpoint stores its bytes.
struct Shape {
  Cell tile{};
  Index slice = 1;           ///< A tile is worked through this many planes at a time.
  Index depth = 1;           ///< The steps in a pass.
  std::int32_t abreast = 1;  ///< The tiles under way at once on a rank.
  std::int32_t version = 1;  ///< 0 is for the program as it is written, and 1 as it is `arranged`.
  Index passes_at_once = 1;  ///< In one graph.
};

class Tiles {
 public:
  Tiles(const Cell& size, const Cell& tile) : size_(size), tile_(tile) {}

  Cell counts() const {
    return {ceil_div(size_[0], tile_[0]), ceil_div(size_[1], tile_[1]),
            ceil_div(size_[2], tile_[2])};
  }
  Index count() const { return Box{{}, counts()}.cells(); }
  Box operator[](Index n) const;

 private:
  Cell size_;
  Cell tile_;
};

/// Drops what is past an edge that is not periodic.
Box clipped(const Program& program, Box box);

/// Calls `visit(cells, shift)` for the part of `box` in each image: it is at `cells + shift`.
template <class Visit>
void for_each_image(const Cell& size, const Box& box, const Visit& visit) {
  const Box grid{{}, size};
  if (box.empty()) return;
  if ((box & grid) == box) return visit(box, Cell{});
  Box images;
  for (std::size_t a = 0; a < axes; ++a) {
    images = images.with(a, floor_div(box.begin[a], size[a]), ceil_div(box.end[a], size[a]));
  }
  for_each_cell(images, [&](const Cell& image) {
    const Cell shift{image[0] * size[0], image[1] * size[1], image[2] * size[2]};
    visit(Box{box.begin - shift, box.end - shift} & grid, shift);
  });
}

/// The first axis is cut into slices. Along the others, the faces that a tile's neighbours read are
/// cut off it. A block holds one segment of each axis, member after member, in the order of the
/// files.
class Partition {
 public:
  /// An axis along which `variable` broadcasts is one segment, stored as one cell.
  Partition(const Program& program, const Variable& variable, const Shape& shape,
            const Reach& margin);

  Index segments(std::size_t axis) const { return std::ssize(bounds_[axis]) - 1; }
  Index segment_at(std::size_t axis, Index at) const;
  Box box_of(const Cell& segment) const;
  Index stored_length(std::size_t axis, Index segment) const;
  Cell stored_size(const Cell& segment) const;
  const Cell& size() const { return size_; }
  const Order& order() const { return order_; }

 private:
  Cell size_;
  Order order_;
  std::array<bool, axes> broadcasts_{};
  std::array<std::vector<Index>, axes> bounds_;
};

/// The part of a box that is in one block.
struct Fragment {
  Box box;
  Index block;   ///< Among those of its patch.
  Index offset;  ///< These count elements of the block.
  Cell strides;
  Index member_stride;
};

/// The blocks that hold a box.
class Patch {
 public:
  Patch(const Partition& partition, const Box& box);

  Index count() const { return Box{{}, counts()}.cells(); }

  template <class Visit>
  void for_each_segment(const Visit& visit) const {
    for_each_cell({{}, counts()}, [&](const Cell& at) { visit(segment_of(at)); });
  }

  /// `box` is in the grid itself, and is covered by the patch.
  template <class Visit>
  void for_each_fragment(const Box& box, const Visit& visit) const {
    for_each_cell(span_of(box), [&](const Cell& at) { visit(fragment_of(at, box)); });
  }

 private:
  Cell counts() const {
    return {std::ssize(segments_[0]), std::ssize(segments_[1]), std::ssize(segments_[2])};
  }
  Cell segment_of(const Cell& at) const {
    return {segments_[0][at[0]], segments_[1][at[1]], segments_[2][at[2]]};
  }
  Box span_of(const Box& box) const;
  Fragment fragment_of(const Cell& at, const Box& box) const;

  const Partition* partition_;
  std::array<std::vector<Index>, axes> segments_;  ///< Rising.
};

template <class T>
bool all_finite(const T* values, Index count) {
  int bad = 0;
  for (Index n = 0; n < count; ++n)
    bad |= std::abs(values[n]) <= std::numeric_limits<T>::max() ? 0 : 1;
  return bad == 0;
}

/// For rows whose cells lie far apart. Neighbouring rows then share cache lines.
template <class T>
void copy_strided(const Cell& size, const T* from, const Cell& from_strides, T* to,
                  const Cell& to_strides) {
  constexpr Index at_once = 256;
  for (Index k = 0; k < size[2]; k += at_once) {
    for_each_cell(Box{{}, size}.with(2, k, std::min(size[2], k + at_once)),
                  [&](const Cell& at) { to[dot(at, to_strides)] = from[dot(at, from_strides)]; });
  }
}

/// `from` may repeat an element along an axis, with a stride of 0.
template <class T>
void copy_cells(const Cell& size, const T* from, const Cell& from_strides, T* to,
                const Cell& to_strides) {
  if (from_strides[2] > 1 || to_strides[2] > 1)
    return copy_strided(size, from, from_strides, to, to_strides);
  for (Index i = 0; i < size[0]; ++i) {
    for (Index j = 0; j < size[1]; ++j) {
      const T* source = from + i * from_strides[0] + j * from_strides[1];
      T* target = to + i * to_strides[0] + j * to_strides[1];
      if (from_strides[2] == 0) {
        std::fill_n(target, size[2], *source);
      } else {
        std::copy_n(source, size[2], target);
      }
    }
  }
}

}  // namespace outcore::stencil
