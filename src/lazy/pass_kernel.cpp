#include "lazy/pass_kernel.h"

#include <algorithm>

#include "io/loops.h"
#include "lazy/index_map.h"
#include "support/parts.h"

namespace outcore::lazy {
namespace {

/// Whether its strides fall from axis to axis, apart from those along which it is broadcast.
bool lies_in_rows(const Strided& array) {
  Index outer = INT64_MAX;
  for (const Index stride : array.strides) {
    if (std::abs(stride) > outer) return false;
    if (stride != 0) outer = std::abs(stride);
  }
  return true;
}

}  // namespace

Shape reduced_shape(const Reducer& reducer, const Shape& shape) {
  Shape left;
  if (reducer.groups > 0) left.push_back(reducer.groups);
  for (std::size_t a = 0; a < shape.size(); ++a) {
    if (!reducer.runs_along(a)) left.push_back(shape[a]);
  }
  return left;
}

/// `block` is the input's own if that holds all that the tile needs, and else just that box.
Strided PassKernel::tile_of(const Input& input, const ArrayPart& tile,
                            const std::byte* block) const {
  Elements whole = input.elements;
  IndexMap indices = input.indices;
  if (input.cuts) {
    ArrayPart part = box_of(indices, tile);
    const std::vector<Index> numbers = input.cuts->numbers_in(part);
    if (numbers.size() == 1) part = input.cuts->part(numbers[0]);
    whole = {block, strides_of(part.size, bytes_of(input.scalar))};
    for (std::size_t s = 0; s < part.begin.size(); ++s) indices.offsets[s] -= part.begin[s];
  }
  for (std::size_t s = 0; s < indices.offsets.size(); ++s)
    indices.offsets[s] += offset_of(tile.begin, indices.steps[s]);
  Elements seen = view_of(whole, indices, cuts.axes());
  return {const_cast<std::byte*>(seen.data), std::move(seen.strides)};
}

void PassKernel::run(Index number, std::uint64_t starts, DeviceQueue* queue,
                     Views<const std::byte> read, Views<std::byte> written,
                     Views<std::byte> updated, std::span<std::byte> workspace) const {
  const ArrayPart tile = cuts.part(number);
  std::vector<Strided> from;
  Index next_read = 0;
  for (const Input& input : inputs)
    from.push_back(tile_of(input, tile, input.cuts ? read[next_read++].data : nullptr));
  std::vector<Strided> to;
  Index next_written = 0;
  Index next_updated = 0;
  for (const Result& result : results) {
    if (result.memory != nullptr) {
      const Shape strides = strides_of(cuts.shape(), bytes_of(result.scalar));
      to.push_back({result.memory + offset_of(tile.begin, strides), strides});
    } else if (!result.reducer) {
      to.push_back({written[next_written++].data, strides_of(tile.size, bytes_of(result.scalar))});
    } else if ((starts >> to.size() & 1U) != 0) {
      to.push_back({written[next_written++].data});
      const Index count = product_of(reduced_shape(*result.reducer, tile.size));
      queue != nullptr ? start_on_device(*result.reducer, to.back().data, count, *queue)
                       : result.reducer->start(to.back().data, count);
    } else {
      to.push_back({updated[next_updated++].data});
    }
  }
  if (queue != nullptr) return run_on_device(program, tile, from, to, *queue);
  if (std::ranges::none_of(inputs, &Input::guard)) return program.run(tile, from, to, workspace);
  run_guarded(tile, from, to, workspace);
}

/// A part that has just been checked is still in the cache, so a tile runs in small parts. Those
/// would change the order of a reduction, and cut across an input that lies in another order.
void PassKernel::run_guarded(const ArrayPart& tile, const std::vector<Strided>& from,
                             const std::vector<Strided>& to, std::span<std::byte> workspace) const {
  constexpr Index elements_in_cache = Index{1} << 15;
  const bool divides =
      std::ranges::none_of(results, [](const Result& each) { return each.reducer.has_value(); }) &&
      std::ranges::all_of(from, lies_in_rows);
  const Shape size = divides ? leading_size(tile.size, elements_in_cache) : tile.size;
  for_each_part(whole_of(tile.size), size, [&](ArrayPart part) {
    const auto shifted = [&](std::vector<Strided> arrays) {
      for (Strided& each : arrays) each.data += divides ? offset_of(part.begin, each.strides) : 0;
      return arrays;
    };
    const std::vector<Strided> sources = shifted(from);
    const std::vector<Strided> targets = shifted(to);
    for (std::size_t a = 0; a < cuts.axes(); ++a) part.begin[a] += tile.begin[a];
    for (const Input& input : inputs) {
      if (input.guard != nullptr) input.guard->require_unchanged(box_of(input.indices, part));
    }
    program.run(part, sources, targets, workspace);
  });
}

void PassKernel::run_on_gpu(Index number, std::uint64_t starts, const detail::Call& call) const {
  StreamQueue queue(*gpu, call);
  detail::invoke<Views<const std::byte>, Views<std::byte>, Views<std::byte>, std::span<std::byte>>(
      [&](auto... views) { run(number, starts, &queue, views...); }, call);
}

/// A GPU cannot reach the program's memory.
bool PassKernel::suits_gpu() const {
  return std::ranges::all_of(inputs, [](const Input& input) { return input.cuts != nullptr; }) &&
         std::ranges::none_of(results, &Result::memory) && suits_device(program);
}

}  // namespace outcore::lazy
