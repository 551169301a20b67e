#include "outcore/cuts.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "outcore/error.h"
#include "support/parts.h"

namespace outcore {

Cuts::Cuts(std::vector<Index> shape, std::vector<Index> tile)
    : shape_(std::move(shape)), tile_(std::move(tile)) {
  double elements = 1;
  for (const Index length : shape_) elements *= std::max(1.0, static_cast<double>(length));
  if (tile_.size() != axes() || elements > 0x1p62 ||
      std::ranges::any_of(shape_, [](Index length) { return length < 0; }) ||
      std::ranges::any_of(tile_, [](Index length) { return length < 1; })) {
    throw Error(ErrorKind::bad_input,
                fmt::format("a shape of ({}) cannot be cut into tiles of ({})",
                            fmt::join(shape_, ", "), fmt::join(tile_, ", ")));
  }
  for (std::size_t axis = 0; axis < axes(); ++axis) {
    tile_[axis] = std::min(tile_[axis], std::max<Index>(shape_[axis], 1));
    grid_.push_back((shape_[axis] + tile_[axis] - 1) / tile_[axis]);
  }
}

Cuts Cuts::of_lengths(const std::vector<std::vector<Index>>& lengths) {
  std::vector<std::vector<Index>> starts;
  std::vector<Index> shape;
  std::vector<Index> tile;
  for (const std::vector<Index>& along : lengths) {
    std::vector<Index>& sums = starts.emplace_back(1, 0);
    for (const Index length : along) {
      if (length < 1 || length > INT64_MAX - sums.back())
        throw Error(ErrorKind::bad_input,
                    fmt::format("a block cannot have a length of {}", length));
      sums.push_back(sums.back() + length);
    }
    shape.push_back(sums.back());
    tile.push_back(along.empty() ? 1 : std::ranges::max(along));
  }
  Cuts cuts(std::move(shape), std::move(tile));
  std::ranges::transform(lengths, cuts.grid_.begin(),
                         [](auto& along) { return std::ssize(along); });
  cuts.starts_ = std::move(starts);
  return cuts;
}

Index Cuts::blocks() const { return product_of(grid_); }

Index Cuts::start(std::size_t axis, Index n) const {
  return is_even() ? std::min(n * tile_[axis], shape_[axis]) : starts_[axis][n];
}

Index Cuts::block_at(std::size_t axis, Index element) const {
  if (is_even()) return element / tile_[axis];
  return std::ranges::upper_bound(starts_[axis], element) - starts_[axis].begin() - 1;
}

Index Cuts::number(std::span<const Index> position) const {
  Index number = 0;
  bool inside = position.size() == axes();
  for (std::size_t axis = 0; inside && axis < axes(); ++axis) {
    inside = position[axis] >= 0 && position[axis] < grid_[axis];
    if (inside) number = number * grid_[axis] + position[axis];
  }
  if (inside) return number;
  throw Error(ErrorKind::bad_input, fmt::format("block ({}) is outside a grid of ({})",
                                                fmt::join(position, ", "), fmt::join(grid_, ", ")));
}

ArrayPart Cuts::part(Index number) const {
  ArrayPart part = whole_of(shape_);
  for (std::size_t axis = axes(); axis-- > 0; number /= grid_[axis]) {
    const Index n = number % grid_[axis];
    part.begin[axis] = start(axis, n);
    part.size[axis] = start(axis, n + 1) - part.begin[axis];
  }
  return part;
}

std::vector<Index> Cuts::numbers_in(const ArrayPart& part) const {
  require_inside(part, shape_);
  if (product_of(part.size) == 0) return {};
  std::vector<Index> numbers{0};
  for (std::size_t axis = 0; axis < axes(); ++axis) {
    const Index first = block_at(axis, part.begin[axis]);
    const Index last = block_at(axis, part.begin[axis] + part.size[axis] - 1);
    for (const Index outer : std::exchange(numbers, {})) {
      for (Index n = first; n <= last; ++n) numbers.push_back(outer * grid_[axis] + n);
    }
  }
  return numbers;
}

}  // namespace outcore
