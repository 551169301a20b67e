#pragma once

#include <bit>
#include <cstdint>

#include "outcore/view.h"

namespace outcore::sparse {

/// The right-hand sides that iterate together. A vector's tile then holds `width` columns, one
/// after the other, and each column is computed exactly as it would be alone.
///
/// Kernels look at `active` when they run, and leave the other columns as they are. The host may
/// change it between the passes of a plan.
struct Panel {
  static constexpr Index widest = 32;

  Index width = 1;
  std::uint64_t active = 1;  ///< A bit for each column.

  static constexpr std::uint64_t bit_of(Index column) { return std::uint64_t{1} << column; }

  template <class Visit>
  void for_each_active(const Visit& visit) const {
    for (std::uint64_t left = active; left != 0; left &= left - 1)
      visit(Index{std::countr_zero(left)});
  }
};

/// A column of such a tile. A tile of one column serves all columns.
template <class T>
T* column_of(View<T> tile, Index column) {
  return tile.data + (tile.cols > 1 ? column * tile.rows : 0);
}

}  // namespace outcore::sparse
