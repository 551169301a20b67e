/// Boxes of cells. Every grid has three axes here: one of two has a single j, and one of one also a
/// single i.
#pragma once

#include <algorithm>
#include <array>

#include "outcore/view.h"

namespace outcore::stencil {

constexpr std::size_t axes = 3;
using Cell = std::array<Index, axes>;

constexpr Index floor_div(Index a, Index b) { return a / b - (a % b < 0 ? 1 : 0); }
constexpr Index ceil_div(Index a, Index b) { return -floor_div(-a, b); }
constexpr Index floor_mod(Index a, Index b) { return a - floor_div(a, b) * b; }

constexpr Cell operator+(const Cell& a, const Cell& b) {
  return {a[0] + b[0], a[1] + b[1], a[2] + b[2]};
}
constexpr Cell operator-(const Cell& a, const Cell& b) {
  return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
}
/// `std::array`'s own comparison calls `memcmp`, which is slow for the walk of a wavefront.
constexpr bool is_zero(const Cell& cell) { return (cell[0] | cell[1] | cell[2]) == 0; }

/// How far something looks down and up each axis. Neither is negative.
struct Reach {
  Cell down{};
  Cell up{};

  bool operator==(const Reach&) const = default;
  void include(const Reach& other) {
    for (std::size_t a = 0; a < axes; ++a) {
      down[a] = std::max(down[a], other.down[a]);
      up[a] = std::max(up[a], other.up[a]);
    }
  }
  Reach operator+(Reach other) const {
    for (std::size_t a = 0; a < axes; ++a) {
      other.down[a] += down[a];
      other.up[a] += up[a];
    }
    return other;
  }
};

/// From `begin` up to but not including `end`.
struct Box {
  Cell begin{};
  Cell end{};

  bool operator==(const Box& other) const {
    return is_zero(begin - other.begin) && is_zero(end - other.end);
  }
  Index length(std::size_t axis) const { return end[axis] - begin[axis]; }
  Cell size() const { return {length(0), length(1), length(2)}; }
  bool empty() const { return length(0) <= 0 || length(1) <= 0 || length(2) <= 0; }
  Index cells() const { return empty() ? 0 : length(0) * length(1) * length(2); }

  Box with(std::size_t axis, Index from, Index to) const {
    Box box = *this;
    box.begin[axis] = from;
    box.end[axis] = to;
    return box;
  }
  Box grown(const Reach& reach) const {
    Box box = *this;
    for (std::size_t a = 0; a < axes; ++a) {
      box.begin[a] -= reach.down[a];
      box.end[a] += reach.up[a];
    }
    return box;
  }
  /// The cells in both.
  [[gnu::always_inline]] Box operator&(const Box& other) const {
    const auto from = [&](std::size_t a) { return std::max(begin[a], other.begin[a]); };
    const auto to = [&](std::size_t a) { return std::min(end[a], other.end[a]); };
    return {{from(0), from(1), from(2)}, {to(0), to(1), to(2)}};
  }
  /// The least box that holds both.
  Box operator|(Box other) const {
    if (empty() || other.empty()) return empty() ? other : *this;
    for (std::size_t a = 0; a < axes; ++a) {
      other.begin[a] = std::min(begin[a], other.begin[a]);
      other.end[a] = std::max(end[a], other.end[a]);
    }
    return other;
  }
  bool holds(const Cell& cell) const {
    return begin[0] <= cell[0] && cell[0] < end[0] && begin[1] <= cell[1] && cell[1] < end[1] &&
           begin[2] <= cell[2] && cell[2] < end[2];
  }
};

constexpr Index dot(const Cell& a, const Cell& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/// The strides of a box of this size in C order.
constexpr Cell strides_of(const Cell& size) { return {size[1] * size[2], size[2], 1}; }

/// The axes from the slowest to the fastest.
using Order = std::array<std::size_t, axes>;

constexpr Cell strides_of(const Cell& size, const Order& order) {
  Cell strides{};
  strides[order[2]] = 1;
  strides[order[1]] = size[order[2]];
  strides[order[0]] = size[order[2]] * size[order[1]];
  return strides;
}

/// Calls `visit(cell)` in C order.
template <class Visit>
void for_each_cell(const Box& box, const Visit& visit) {
  for (Index i = box.begin[0]; i < box.end[0]; ++i) {
    for (Index j = box.begin[1]; j < box.end[1]; ++j) {
      for (Index k = box.begin[2]; k < box.end[2]; ++k) visit(Cell{i, j, k});
    }
  }
}

}  // namespace outcore::stencil
