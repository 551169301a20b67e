/// How loads and saves cut an array into tasks.
#pragma once

#include <algorithm>

#include "outcore/array.h"
#include "outcore/error.h"
#include "outcore/kernel.h"
#include "outcore/source.h"
#include "support/units.h"

namespace outcore::detail {

/// The size of a staging buffer, given the memory that the task may add to one block.
constexpr std::uint64_t staging_bytes(std::uint64_t spare) {
  return std::clamp(round_down(spare / 8, page_bytes), 128 * kib, 2 * mib);
}

/// The same, within what a source or a sink can use.
inline std::uint64_t workspace_for(const ArrayInfo& info, std::uint64_t spare) {
  return std::max(info.least_workspace, std::min(info.most_workspace, staging_bytes(spare)));
}

/// Cuts the grid of `cuts` into groups of neighbouring blocks, each of which takes at most `spare`
/// bytes more than one block of `block_bytes`. A group runs along the axis whose elements lie
/// together in `stored`. If that has chunks, the groups cut as few of them as they can.
Cuts group_blocks(const Cuts& cuts, std::uint64_t block_bytes, std::uint64_t spare,
                  const ArrayInfo& stored);

/// The elements of the blocks in `group`, which is a part of the grid.
ArrayPart elements_of(const Cuts& cuts, const ArrayPart& group);

std::vector<Block<std::byte>> blocks_of(const Array& array, const std::vector<Index>& numbers);

/// Calls `visit(elements, data)` for each block that holds some of `part`. `views` are theirs.
template <class Byte, class Visit>
void for_each_view(const Cuts& cuts, const ArrayPart& part, Views<Byte> views, const Visit& visit) {
  const std::vector<Index> numbers = cuts.numbers_in(part);
  if (std::ssize(numbers) != views.size())
    throw Error(ErrorKind::bad_input,
                "the task must name the part's `blocks`, and pass their views on");
  for (Index n = 0; n < views.size(); ++n) visit(cuts.part(numbers[n]), views[n].data);
}

}  // namespace outcore::detail
