#include "lazy/tiles.h"

#include <algorithm>

#include "support/division.h"
#include "support/parts.h"

namespace outcore::lazy {

Axes inner_first(std::size_t axes) {
  Axes order;
  while (axes-- > 0) order.push_back(axes);
  return order;
}

Fill fill_of(Index most_elements) {
  return [most = static_cast<double>(std::max<Index>(most_elements, 1))](const Shape& tile) {
    return static_cast<double>(product_of(tile)) / most;
  };
}

Shape grow(Shape tile, const Shape& limit, const Axes& order, const Fill& fill) {
  for (const std::size_t a : order) {
    const Index unit = tile[a];
    if (limit[a] <= unit) continue;
    const Index units = divide_up(limit[a], unit);
    const auto fits_with = [&](Index count) {
      tile[a] = std::min(count * unit, limit[a]);
      return fill(tile) <= 1;
    };
    if (fits_with(units)) continue;
    Index fitting = 1;
    for (Index too_many = units; too_many - fitting > 1;) {
      const Index middle = fitting + (too_many - fitting) / 2;
      (fits_with(middle) ? fitting : too_many) = middle;
    }
    tile[a] = even_length(units, fitting) * unit;
  }
  return tile;
}

Shape shrink(Shape tile, const Axes& order, const Fill& fill) {
  while (fill(tile) > 1) {
    Shape best;
    for (auto a = order.rbegin(); a != order.rend(); ++a) {
      if (tile[*a] == 1) continue;
      Shape halved = tile;
      halved[*a] = (tile[*a] + 1) / 2;
      if (best.empty() || fill(halved) < 0.7 * fill(best)) best = std::move(halved);
    }
    if (best.empty()) break;
    tile = std::move(best);
  }
  return tile;
}

Shape hull_of(Shape tile, const Shape& other, const Shape& shape) {
  for (std::size_t a = 0; a < tile.size(); ++a)
    tile[a] *= std::max<Index>((other[a] + tile[a] - 1) / tile[a], 1);
  return clipped(std::move(tile), shape);
}

Shape clipped(Shape tile, const Shape& shape) {
  for (std::size_t a = 0; a < tile.size(); ++a)
    tile[a] = std::max<Index>(std::min(tile[a], shape[a]), 1);
  return tile;
}

Shape lengths_along(const Cuts& cuts, std::size_t axis) {
  Shape lengths;
  for (Index n = 0; n < cuts.grid()[axis]; ++n)
    lengths.push_back(cuts.start(axis, n + 1) - cuts.start(axis, n));
  return lengths;
}

}  // namespace outcore::lazy
