/// How a grid is cut into tiles, and a variable into blocks.
///
/// Coordinates may run on past a periodic edge, into the next *image* of the grid.
#pragma once

#include <vector>

#include "workloads/stencil/language/program.h"

namespace outcore::stencil {

struct Shape {
  Cell tile{};
  Index slice = 1;           ///< A tile is worked through this many planes at a time.
  Index depth = 1;           ///< The steps in a pass.
  Index abreast = 1;         ///< The tiles under way at once on a rank.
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
/// cut off it. A block holds one segment of each axis, member after member.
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

 private:
  Cell size_;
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

/// `from` may repeat an element along its rows, with a stride of 0.
template <class T>
void copy_cells(const Cell& size, const T* from, const Cell& from_strides, T* to,
                const Cell& to_strides) {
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
