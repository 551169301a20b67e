/// Adds A's entries and the children's updates to a front.
#pragma once

#include "workloads/multifrontal/stored_matrix.h"

namespace outcore::multifrontal {

/// Rising positions: a range of pivots, or a part of a border.
struct Positions {
  static Positions of_range(Row first, Row count) { return {first, count, nullptr}; }
  static Positions of_list(std::span<const Row> list) {
    return {0, static_cast<Row>(list.size()), list.data()};
  }

  Row operator[](Index n) const { return list != nullptr ? list[n] : first + static_cast<Row>(n); }
  bool spans(Row position) const {
    return count > 0 && position >= (*this)[0] && position <= (*this)[count - 1];
  }
  /// The number of one of them, which is `least` or more.
  Row find(Row position, Row least = 0) const {
    if (list == nullptr) return position - first;
    if (list[least] == position) return least;
    return static_cast<Row>(std::lower_bound(list + least, list + count, position) - list);
  }

  Row first;
  Row count;
  const Row* list;
};

/// Names the positions of a stretch of a unit in tiles, in a form that a kernel can keep.
struct TileRows {
  TileRows(const Outline& outline, const Unit& unit, Index number)
      : in_border(number >= unit.pivot_stretches),
        start(outline.stretches_of(unit)[number].offset + (in_border ? 0 : unit.first)),
        count(outline.stretches_of(unit)[number].count) {}

  Positions in(View<const Row> block) const {
    if (!in_border) return Positions::of_range(start, count);
    const Structure structure(block.data, 1);
    return Positions::of_list(structure.border_of(structure.fronts[0]).subspan(start, count));
  }

  bool in_border;
  Row start;
  Row count;
};

/// Those rows of an update that go into some positions of the parent, and their numbers there.
struct Overlap {
  /// `rows` are the update's own positions. `room` holds the numbers.
  Overlap(std::span<const Row> rows, const Positions& target, Row* room) : places(room) {
    if (target.count == 0) return;
    first = std::ranges::lower_bound(rows, target[0]) - rows.begin();
    count = std::ranges::upper_bound(rows, target[target.count - 1]) - rows.begin() - first;
    for (Index n = 0; n < count; ++n)
      room[n] = target.find(rows[first + n], n == 0 ? 0 : room[n - 1] + 1);
  }

  Index first = 0;
  Index count = 0;
  const Row* places;
};

/// With `is_triangle`, only the lower triangle of `update` counts.
template <class T>
void add_update(View<const T> update, bool is_triangle, const Overlap& rows, const Overlap& columns,
                View<T> target) {
  for (Index i = 0; i < rows.count; ++i) {
    const T* __restrict from = &update(rows.first + i, columns.first);
    T* __restrict to = &target(rows.places[i], 0);
    const Index count =
        is_triangle ? std::min(columns.count, rows.first + i + 1 - columns.first) : columns.count;
#pragma GCC unroll 4
    for (Index j = 0; j < count; ++j) to[columns.places[j]] += from[j];
  }
}

}  // namespace outcore::multifrontal
