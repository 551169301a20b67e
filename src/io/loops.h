/// Loop nests over the elements of a part that lies in two places.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <span>
#include <vector>

#include "outcore/cuts.h"

namespace outcore {

struct Loop {
  Index count;
  Index from;  ///< The bytes from one turn to the next, in the two places.
  Index to;
};

/// The fewest loops that visit `size` elements in the order in which they lie at their origin. The
/// innermost comes first, and there is always one.
inline std::vector<Loop> loops_over(const std::vector<Index>& size, const std::vector<Index>& from,
                                    const std::vector<Index>& to, const Loop& one_element) {
  std::vector<Loop> loops;
  for (std::size_t axis = size.size(); axis-- > 0;) {
    if (size[axis] != 1) loops.push_back({size[axis], from[axis], to[axis]});
  }
  if (loops.empty()) return {one_element};
  std::ranges::sort(loops, {}, [](const Loop& loop) { return std::abs(loop.from); });
  std::size_t last = 0;
  for (const Loop& outer : std::span(loops).subspan(1)) {
    Loop& inner = loops[last];
    if (inner.count * inner.from == outer.from && inner.count * inner.to == outer.to) {
      inner.count *= outer.count;
    } else {
      loops[++last] = outer;
    }
  }
  loops.resize(last + 1);
  return loops;
}

/// Calls `visit(from, to)` for each turn of the nest, with its offsets added to those given.
template <class Visit>
void for_each_turn(std::span<const Loop> loops, Index from, Index to, const Visit& visit) {
  if (loops.empty()) return visit(from, to);
  const Loop& outer = loops.back();
  for (Index n = 0; n < outer.count; ++n)
    for_each_turn(loops.first(loops.size() - 1), from + n * outer.from, to + n * outer.to, visit);
}

/// The bytes from the element at `origin` to that at `place`. An empty origin is the array's own.
inline Index offset_of(const std::vector<Index>& place, const std::vector<Index>& strides,
                       const std::vector<Index>& origin = {}) {
  Index offset = 0;
  for (std::size_t axis = 0; axis < place.size(); ++axis)
    offset += (place[axis] - (origin.empty() ? 0 : origin[axis])) * strides[axis];
  return offset;
}

}  // namespace outcore
