/// The tasks that tournament pivoting adds to `kernels.h`. They too work with either library.
#pragma once

#include <array>
#include <vector>

#include "workloads/dense/kernels.h"

namespace outcore::dense {

template <class T>
detail::Buffer as_buffer(View<T> block) {
  return {reinterpret_cast<std::byte*>(block.data), block.rows, block.cols};
}

/// Picks a tile's worth of rows from a stack of tiles: those that partial pivoting would. Only the
/// last of the tiles may be short.
struct Match {
  static constexpr const char* name = "match";
  static constexpr Arithmetic arithmetic = Arithmetic::pivoting;
  static constexpr Index most_tiles = 4;
  Index first_column;
  int strip;
  int workers;  ///< One for each tile.
  /// The final leaves the factors of its winners. The others leave the rows as they were.
  bool is_final;

  /// `workspace` holds the tiles, and then what `Panel` needs.
  template <class T, class Library>
  void run(const Library& library, Views<const T> tiles, View<T> winners, View<int> pivots,
           std::span<T> workspace) const {
    const Index width = winners.cols;
    std::array<detail::Buffer, most_tiles> buffers{as_buffer(winners)};
    for (Index n = 1; n < tiles.size(); ++n) {
      buffers[n] = as_buffer(View<T>{workspace.data(), tiles[n].rows, width, width});
      workspace = workspace.subspan(width * width);
    }
    const Views<T> copies({buffers.data(), static_cast<std::size_t>(tiles.size())});
    const auto copy = [&] {
      library.for_each(tiles.size(), [&](Index n) { library.copy(tiles[n], copies[n]); });
    };
    copy();
    // A stack may be singular though its column is not.
    Panel{first_column, 0, strip, !is_final}.run<T>(library, copies, pivots, workspace);
    if (is_final) return;
    copy();
    library.interchange(copies, {0, strip, 0, width}, pivots.data);
  }
  static double flops(Extent tiles, Extent /*winners*/, Extent /*pivots*/, Extent /*workspace*/) {
    return volume(tiles, tiles.cols);
  }
};

/// Swaps rows of `top` with rows of a group of tiles below it. `partners` has an element for each
/// row of `top`: the number of its partner, counted from 1 over `top` and then the group.
struct Exchange {
  static constexpr const char* name = "exchange";
  static constexpr Arithmetic arithmetic = Arithmetic::vector;

  template <class T, class Library>
  void run(const Library& library, Views<T> group, View<T> top, In<int> partners) const {
    std::vector<detail::Buffer> buffers{as_buffer(top)};
    for (Index n = 0; n < group.size(); ++n) buffers.push_back(as_buffer(group[n]));
    library.interchange(Views<T>(buffers), {0, top.rows, 0, top.rows}, partners.data);
  }
  static double flops(Extent /*group*/, Extent /*top*/, Extent /*partners*/) { return 0; }
  static double elements(Extent /*group*/, Extent top, Extent /*partners*/) {
    return volume(top, 1) / 2;
  }
};

}  // namespace outcore::dense
