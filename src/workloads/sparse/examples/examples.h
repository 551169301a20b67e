/// Each example is a row of `units` that are made in any order. `for_each(first, count, visit)`
/// calls `visit(row, col, value)` for the entries of so many.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "outcore/view.h"

namespace outcore::examples {

/// A unit is a row. Its entries come by column.
class Poisson {
 public:
  static constexpr std::string_view name = "poisson3d";
  /// The last whose cube is below 2^31.
  static constexpr Index largest_size = 1290;
  static constexpr bool has_values = true;
  static constexpr Index most_per_unit = 7;

  explicit Poisson(Index points, bool lower_triangle = false)
      : line_(points), plane_(points * points), lower_triangle_(lower_triangle) {}

  Index side() const { return plane_ * line_; }
  Index units() const { return side(); }

  /// How many entries the units before `row` have: all neighbours but those beyond a face.
  Index entries_before(Index row) const {
    const Index in_whole_planes = row / plane_ * line_;
    const Index rest = row % plane_;
    const Index on_low_faces =
        (row + line_ - 1) / line_ + in_whole_planes + std::min(rest, line_) + std::min(row, plane_);
    if (lower_triangle_) return 4 * row - on_low_faces;
    const Index on_high_faces = row / line_ + in_whole_planes +
                                std::max<Index>(0, rest - (plane_ - line_)) +
                                std::max<Index>(0, row - (side() - plane_));
    return 7 * row - on_low_faces - on_high_faces;
  }

  template <class Visit>
  void for_each(Index first, Index count, const Visit& visit) const {
    for (Index row = first; row < first + count; ++row) {
      const Index x = row % line_;
      const Index y = row / line_ % line_;
      if (row >= plane_) visit(row, row - plane_, -1);
      if (y > 0) visit(row, row - line_, -1);
      if (x > 0) visit(row, row - 1, -1);
      visit(row, row, 6);
      if (lower_triangle_) continue;
      if (x + 1 < line_) visit(row, row + 1, -1);
      if (y + 1 < line_) visit(row, row + line_, -1);
      if (row + plane_ < side()) visit(row, row + plane_, -1);
    }
  }

 private:
  Index line_;
  Index plane_;
  bool lower_triangle_;
};

/// R-MAT (Chakrabarti, Zhan and Faloutsos, 2004) with the parameters of Graph 500. A unit is an
/// edge, which falls into one quarter of the matrix, then into a quarter of that, and so on.
class Rmat {
 public:
  static constexpr std::string_view name = "rmat";
  static constexpr Index largest_size = 30;
  static constexpr bool has_values = false;
  static constexpr Index most_per_unit = 1;

  Rmat(Index scale, std::uint64_t seed);

  Index side() const { return Index{1} << scale_; }
  Index units() const { return 16 * side(); }
  static Index entries_before(Index edge) { return edge; }

  template <class Visit>
  void for_each(Index first, Index count, const Visit& visit) const {
    for (Index edge = first, end = first + count; edge < end;) {
      const Batch batch = draw(edge / batch_size);
      const Index stop = std::min(end, (edge / batch_size + 1) * batch_size);
      for (Index n = edge % batch_size; edge < stop; ++edge, ++n) {
        visit(batch.rows[n], batch.cols[n], 1);
      }
    }
  }

 private:
  /// Edges are drawn this many at a time, in vector instructions. It is part of the definition.
  static constexpr Index batch_size = 256;
  using Vertices = std::array<std::uint32_t, batch_size>;
  struct Batch {
    Vertices rows;
    Vertices cols;
  };

  Batch draw(Index number) const;
  void shuffle(Vertices& vertices) const;

  unsigned scale_;
  std::uint64_t seed_;
};

}  // namespace outcore::examples
