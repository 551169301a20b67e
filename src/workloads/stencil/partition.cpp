#include "workloads/stencil/partition.h"

namespace outcore::stencil {

Box Tiles::operator[](Index n) const {
  const Cell all = counts();
  const Cell begin{n / all[2] / all[1] * tile_[0], n / all[2] % all[1] * tile_[1],
                   n % all[2] * tile_[2]};
  return Box{begin, begin + tile_} & Box{{}, size_};
}

Box clipped(const Program& program, Box box) {
  for (std::size_t a = 0; a < axes; ++a) {
    if (program.periodic[a]) continue;
    box = box.with(a, std::max<Index>(box.begin[a], 0), std::min(box.end[a], program.size[a]));
  }
  return box;
}

Partition::Partition(const Program& program, const Variable& variable, const Shape& shape,
                     const Reach& margin)
    : size_(program.size), order_(program.order) {
  for (std::size_t a = 0; a < axes; ++a) {
    broadcasts_[a] = variable.size[a] == 1;
    const Index tile = broadcasts_[a] ? size_[a] : shape.tile[a];
    const bool wraps = program.periodic[a] && tile < size_[a];
    std::vector<Index>& bounds = bounds_[a];
    for (Index begin = 0; begin < size_[a]; begin += tile) {
      const Index end = std::min(size_[a], begin + tile);
      bounds.push_back(begin);
      if (a == 0) {
        for (Index at = begin + shape.slice; !broadcasts_[a] && at < end; at += shape.slice) {
          bounds.push_back(at);
        }
        continue;
      }
      const Index low = begin > 0 || wraps ? margin.up[a] : 0;
      const Index high = end < size_[a] || wraps ? margin.down[a] : 0;
      if (low + high >= end - begin) continue;
      if (low > 0) bounds.push_back(begin + low);
      if (high > 0) bounds.push_back(end - high);
    }
    bounds.push_back(size_[a]);
  }
}

Index Partition::segment_at(std::size_t axis, Index at) const {
  const std::vector<Index>& bounds = bounds_[axis];
  return std::upper_bound(bounds.begin(), bounds.end(), at) - bounds.begin() - 1;
}

Box Partition::box_of(const Cell& segment) const {
  Box box;
  for (std::size_t a = 0; a < axes; ++a) {
    box = box.with(a, bounds_[a][segment[a]], bounds_[a][segment[a] + 1]);
  }
  return box;
}

Index Partition::stored_length(std::size_t axis, Index segment) const {
  return broadcasts_[axis] ? 1 : bounds_[axis][segment + 1] - bounds_[axis][segment];
}

Cell Partition::stored_size(const Cell& segment) const {
  return {stored_length(0, segment[0]), stored_length(1, segment[1]), stored_length(2, segment[2])};
}

Patch::Patch(const Partition& partition, const Box& box) : partition_(&partition) {
  for (std::size_t a = 0; a < axes && !box.empty(); ++a) {
    const Index all = partition.segments(a);
    const auto unrolled = [&](Index at) {
      return floor_div(at, partition.size()[a]) * all +
             partition.segment_at(a, floor_mod(at, partition.size()[a]));
    };
    const Index first = unrolled(box.begin[a]);
    const Index end = std::min(first + all, unrolled(box.end[a] - 1) + 1);
    for (Index n = first; n < end; ++n) segments_[a].push_back(floor_mod(n, all));
    std::sort(segments_[a].begin(), segments_[a].end());
  }
}

Box Patch::span_of(const Box& box) const {
  Box span;
  for (std::size_t a = 0; a < axes; ++a) {
    const auto position = [&](Index at) {
      return std::lower_bound(segments_[a].begin(), segments_[a].end(),
                              partition_->segment_at(a, at)) -
             segments_[a].begin();
    };
    span = span.with(a, position(box.begin[a]), position(box.end[a] - 1) + 1);
  }
  return span;
}

Fragment Patch::fragment_of(const Cell& at, const Box& box) const {
  const Box whole = partition_->box_of(segment_of(at));
  const Cell stored = partition_->stored_size(segment_of(at));
  Cell strides = strides_of(stored, partition_->order());
  for (std::size_t a = 0; a < axes; ++a) strides[a] = stored[a] < whole.length(a) ? 0 : strides[a];
  const Box part = whole & box;
  return {part, dot(at, strides_of(counts())), dot(part.begin - whole.begin, strides), strides,
          Box{{}, stored}.cells()};
}

}  // namespace outcore::stencil
