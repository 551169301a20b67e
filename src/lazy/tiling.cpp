#include "lazy/tiling.h"

#include <algorithm>
#include <numeric>

#include "lazy/index_map.h"
#include "lazy/pass_kernel.h"
#include "support/parts.h"

namespace outcore::lazy {
namespace {

double volume_of(const Shape& tile) { return static_cast<double>(product_of(tile)); }

}  // namespace

PassTiling::PassTiling(Shape shape, std::vector<InputLayout> inputs,
                       const std::vector<Product>& products, const Grain& grain)
    : shape_(std::move(shape)), inputs_(std::move(inputs)), grain_(grain) {
  for (const Product& product : products) {
    if (product.reducer) {
      reducers_.push_back(*product.reducer);
    } else {
      stored_bytes_.push_back(element_bytes(product.value.scalar()));
    }
  }
}

double PassTiling::bytes_for(const InputLayout& input, const Shape& tile) {
  auto bytes = static_cast<double>(element_bytes(input.scalar));
  for (const Shape& steps : input.indices.steps) {
    Index length = 1;
    for (std::size_t a = 0; a < tile.size(); ++a) length += std::abs(steps[a]) * (tile[a] - 1);
    bytes *= static_cast<double>(length);
  }
  return bytes;
}

double PassTiling::state_bytes_for(const Shape& tile) const {
  double bytes = 0;
  for (const Reducer& reducer : reducers_)
    bytes += volume_of(reduced_shape(reducer, tile)) * static_cast<double>(reducer.state_bytes());
  return bytes;
}

double PassTiling::fill(const Shape& tile) const {
  // Each block may take the bytes of a tile, and all of them together those of four.
  double largest = 4 * volume_of(tile);
  double all = state_bytes_for(tile);
  const auto count = [&](double bytes) {
    largest = std::max(largest, bytes);
    all += bytes;
  };
  for (const InputLayout& input : inputs_) count(bytes_for(input, tile));
  for (const Index bytes : stored_bytes_) count(volume_of(tile) * static_cast<double>(bytes));
  return std::max(largest, all / 4) / static_cast<double>(grain_.tile_bytes);
}

Shape PassTiling::granule_seen(const InputLayout& input) const {
  Shape seen(shape_.size(), 0);
  for (std::size_t s = 0; s < input.granule.size(); ++s) {
    for (std::size_t a = 0; a < seen.size(); ++a) {
      const Index step = std::abs(input.indices.steps[s][a]);
      if (step == 0) continue;
      const Index length = std::max<Index>(input.granule[s] / step, 1);
      seen[a] = seen[a] == 0 ? length : std::min(seen[a], length);
    }
  }
  return clipped(seen, shape_);
}

std::vector<std::size_t> PassTiling::largest_first() const {
  std::vector<std::size_t> order(inputs_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t n) {
    return std::pair(inputs_[n].is_in_memory, -bytes_of_input(n));
  });
  return order;
}

Axes PassTiling::order_of_growth() const {
  Axes order = inner_first(shape_.size());
  if (inputs_.empty()) return order;
  const InputLayout& largest = inputs_[largest_first()[0]];
  if (!stored_bytes_.empty() && bytes_for(largest, shape_) < volume_of(shape_)) return order;
  std::ranges::stable_sort(order, {}, [&](std::size_t a) {
    Index stride = 0;
    for (std::size_t s = 0; s < largest.strides.size(); ++s)
      stride += std::abs(largest.indices.steps[s][a] * largest.strides[s]);
    return stride == 0 ? INT64_MAX : stride;
  });
  return order;
}

Shape PassTiling::natural_tile() const {
  // A granule is neither split nor joined for the sake of a small factor.
  constexpr double slack = 2;
  const auto fill_of_tile = [this](const Shape& tile) { return fill(tile); };
  Shape tile(shape_.size(), 1);
  const std::vector<std::size_t> inputs = largest_first();
  for (const std::size_t n : inputs) {
    const Shape hull = hull_of(tile, granule_seen(inputs_[n]), shape_);
    if (n == inputs[0] || fill(hull) <= slack) tile = hull;
  }
  const Axes order = order_of_growth();
  if (fill(tile) > slack) {
    tile = shrink(tile, order, fill_of_tile);
  } else if (fill(tile) > 1 / (1 + slack)) {
    return tile;
  }
  return grow(tile, shape_, order, fill_of_tile);
}

Shape PassTiling::through_reductions(Shape tile) const {
  for (const Reducer& reducer : reducers_) {
    for (std::size_t a = 0; a < tile.size(); ++a)
      tile[a] = reducer.runs_along(a) ? shape_[a] : tile[a];
  }
  return tile;
}

bool PassTiling::suits(const Shape& tile) const {
  return fill(tile) <= 4 &&
         state_bytes_for(through_reductions(tile)) <= static_cast<double>(grain_.group_bytes);
}

Shape PassTiling::wanted_of(std::size_t input, const Shape& tile) const {
  Shape wanted;
  for (const Shape& steps : inputs_[input].indices.steps) {
    Index& length = wanted.emplace_back(1);
    for (std::size_t a = 0; a < tile.size(); ++a)
      length = std::max(length, tile[a] > 1 ? std::abs(steps[a]) * tile[a] : 1);
  }
  return wanted;
}

PassTiling::Visit PassTiling::visit_with(const Shape& tile) const {
  const auto room = static_cast<double>(grain_.group_bytes);
  Visit visit{tile, {}, tile};
  // The states of a hull stay in memory while the tiles along the reduced axes pass.
  const Shape through = through_reductions(tile);
  std::vector<std::size_t> held;
  for (const std::size_t n : largest_first()) {
    const InputLayout& input = inputs_[n];
    if (input.is_in_memory) continue;
    const Shape seen = granule_seen(input);
    const Shape hull = hull_of(visit.hull, seen, shape_);
    double bytes = bytes_for(input, hull);
    for (const std::size_t other : held) bytes += bytes_for(inputs_[other], hull);
    const double own = std::max(volume_of(visit.hull), volume_of(seen));
    const double tile_bytes = volume_of(tile) * static_cast<double>(element_bytes(input.scalar));
    const bool is_sparse =
        bytes_for(input, tile) > 4 * std::max(tile_bytes, static_cast<double>(grain_.tile_bytes));
    const bool has_large_states = hull != visit.hull && hull != hull_of(hull, through, shape_) &&
                                  state_bytes_for(hull) > std::max(room, 2 * state_bytes_for(tile));
    if (is_sparse || has_large_states || (bytes > room && volume_of(hull) > 2 * own)) {
      visit.crossing.push_back(n);
      if (has_large_states) visit.exchanged_tile = through;
    } else {
      held.push_back(n);
      visit.hull = hull;
    }
  }
  return visit;
}

}  // namespace outcore::lazy
