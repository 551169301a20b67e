#include "lazy/loading.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "io/chunks/chunked_source.h"
#include "lazy/copying.h"
#include "lazy/index_map.h"
#include "lazy/tiles.h"
#include "runtime/block_groups.h"
#include "runtime/graph_builder.h"
#include "runtime/internals.h"
#include "runtime/runtime_state.h"
#include "support/division.h"
#include "support/parts.h"

namespace outcore::lazy {
namespace {

Axes order_in(const ArrayInfo& stored) {
  Axes order = inner_first(stored.shape.size());
  if (stored.fortran_order) std::ranges::reverse(order);
  return order;
}

/// What the tasks of one load share.
struct Loader {
  std::shared_ptr<const ArraySource> source;
  Selection selection;
  Cuts cuts;
  Shape most_at_once;  ///< It is 1 where the selection skips whole granules.

  /// Visits the parts of the input that hold a block's elements.
  template <class Visit>
  void for_each_request(Index number, const Visit& visit) const {
    for_each_part(cuts.part(number), most_at_once, [&](ArrayPart part) {
      for (std::size_t s = 0; s < cuts.axes(); ++s) {
        part.begin[s] = selection.first[s] + part.begin[s] * selection.step[s];
        part.size[s] = (part.size[s] - 1) * selection.step[s] + 1;
      }
      visit(part);
    });
  }

  FileCost cost(Index number, std::uint64_t workspace_bytes) const {
    FileCost total;
    for_each_request(number, [&](const ArrayPart& part) {
      const FileCost each = source->cost(part, workspace_bytes);
      total = {total.bytes + each.bytes, total.requests + each.requests, total.flops + each.flops};
    });
    return total;
  }

  /// Whether the block is just one chunk as it is stored, so that it is its own workspace.
  bool reads_in_place(Index number) const {
    const auto* chunked = dynamic_cast<const ChunkedSource*>(source.get());
    const Shape& chunk = source->info().chunk;
    const ArrayPart part = cuts.part(number);
    bool is_chunk = chunked != nullptr && chunked->is_stored_as_is() && part.size == chunk;
    for (std::size_t s = 0; is_chunk && s < chunk.size(); ++s)
      is_chunk = selection.step[s] == 1 && (selection.first[s] + part.begin[s]) % chunk[s] == 0;
    return is_chunk;
  }

  void read(Index number, std::byte* data, std::span<std::byte> workspace) const {
    const Target target(cuts.part(number), data, source->info().scalar);
    if (reads_in_place(number)) workspace = {data, source->info().least_workspace};
    for_each_request(number, [&](const ArrayPart& part) {
      source->read(part, workspace,
                   [&](const Piece& piece) { copy_selected(piece, part, target); });
    });
  }

  void copy_selected(Piece piece, const ArrayPart& request, const Target& target) const {
    if (piece.data == target.data) return;
    const ArrayPart inside = overlap_of(piece.part, request);
    for (std::size_t s = 0; s < cuts.axes(); ++s) {
      const Index step = selection.step[s];
      const Index begin = divide_up(inside.begin[s] - selection.first[s], step);
      const Index end = divide_up(inside.begin[s] + inside.size[s] - selection.first[s], step);
      if (end <= begin) return;
      piece.data += (selection.first[s] + begin * step - piece.part.begin[s]) * piece.strides[s];
      piece.strides[s] *= step;
      piece.part.begin[s] = begin;
      piece.part.size[s] = end - begin;
    }
    copy_piece(piece, target);
  }
};

}  // namespace

OpenInputs::OpenInputs(Runtime& runtime, const Terms& terms) : runtime_(runtime) {
  detail::Engine& engine = *detail::Engine::of(runtime);
  const bool must_know_contents = has_checkpoints(runtime) || runtime.ranks() > 1;
  reads_memory_ = engine.budget().devices.empty();
  writes_memory_ = reads_memory_ && !must_know_contents;
  for (const Term* term : terms.first_terms()) {
    if (term->definition.as<Opened>()) of(*term);
    const auto* known = term->definition.as<Elements>();
    if (known == nullptr || !must_know_contents || term->value.size() <= 1) continue;
    Shape shape = term->value.shape();
    for (std::size_t a = 0; a < shape.size(); ++a) shape[a] = known->strides[a] == 0 ? 1 : shape[a];
    detail::open_array(engine, memory_source({"<array>", shape, term->value.scalar()}, known->data,
                                             known->strides));
  }
}

const detail::OpenArray& OpenInputs::of(const Term& term) {
  if (const auto found = opened_.find(term.number); found != opened_.end()) return found->second;
  const Expression& x = term.value;
  if (const auto* known = term.definition.as<Elements>()) {
    return opened_[term.number] = detail::as_open_array(
               memory_source({"<array>", x.shape(), x.scalar()}, known->data, known->strides));
  }
  const detail::OpenArray opened = detail::open_array(
      *detail::Engine::of(runtime_), term.definition.as<Opened>()->origin->open(runtime_));
  if (opened.info.shape != x.shape() || opened.info.scalar != x.scalar()) {
    refuse(fmt::format("{}: it was {} of shape {} when it was loaded, and is now {} of shape {}",
                       opened.info.name, name_of(x.scalar()), format_shape(x.shape()),
                       name_of(opened.info.scalar), format_shape(opened.info.shape)));
  }
  return opened_[term.number] = opened;
}

const GuardedMemory* OpenInputs::guard_of(const Term& term) {
  if (!term.definition.as<Opened>()) return nullptr;
  return dynamic_cast<const GuardedMemory*>(of(term).source.get());
}

std::optional<Elements> OpenInputs::in_place(const Term& term) {
  if (!reads_memory_) return std::nullopt;
  if (const auto* known = term.definition.as<Elements>()) return *known;
  const GuardedMemory* guard = guard_of(term);
  return guard != nullptr ? guard->elements() : std::nullopt;
}

Selection select(const ArrayInfo& input, IndexMap& indices, const Shape& shape,
                 const Grain& grain) {
  const ArrayPart box = box_of(indices, whole_of(shape));
  const Shape granule = granule_of(input, grain);
  Selection selection{box.begin, {}, {}};
  for (std::size_t s = 0; s < input.shape.size(); ++s) {
    Index step = 0;
    for (const Index each : indices.steps[s]) step = std::gcd(step, each);
    step = std::max<Index>(step, 1);
    Index& first = selection.first[s];
    Index end = first + box.size[s];
    // Views that leave out only a few elements at the ends, as x[1:] and x[:-1] do, share their
    // blocks. Those of other long views at least begin where a chunk does.
    if (step == 1 && input.shape[s] - box.size[s] <= input.shape[s] / 8) {
      first = 0;
      end = input.shape[s];
    } else if (step == 1 && !input.chunk.empty() && box.size[s] > 4 * granule[s]) {
      first -= first % granule[s];
    }
    selection.step.push_back(step);
    selection.count.push_back(divide_up(end - first, step));
    indices.offsets[s] = (indices.offsets[s] - first) / step;
    for (Index& each : indices.steps[s]) each /= step;
  }
  return selection;
}

Shape granule_of(const ArrayInfo& stored, const Grain& grain) {
  if (!stored.chunk.empty()) return clipped(stored.chunk, stored.shape);
  const Index run = std::min<Index>(64 * kib, grain.tile_bytes / 4) / element_bytes(stored.scalar);
  return grow(Shape(stored.shape.size(), 1), stored.shape, order_in(stored), fill_of(run));
}

Shape granule_of(const ArrayInfo& input, const Selection& selection, const Grain& grain) {
  Shape granule = granule_of(input, grain);
  for (std::size_t s = 0; s < granule.size(); ++s)
    granule[s] = divide_up(granule[s], selection.step[s]);
  return clipped(granule, selection.count);
}

Shape tile_for_loading(const ArrayInfo& input, const Selection& selection, const Shape& wanted,
                       const Grain& grain) {
  const Shape granule = granule_of(input, selection, grain);
  Shape tile = hull_of(granule, wanted, selection.count);
  // A run may be of any length beyond its least.
  for (std::size_t s = 0; input.chunk.empty() && s < tile.size(); ++s)
    tile[s] = 2 * wanted[s] > granule[s] ? std::min(wanted[s], selection.count[s]) : granule[s];
  const Index most = grain.tile_bytes / element_bytes(input.scalar);
  if (product_of(tile) <= std::max(2 * most, product_of(wanted))) return tile;
  return grow(granule, tile, order_in(input), fill_of(most));
}

Blocks load_blocks(Emitter& emitter, const std::shared_ptr<const ArraySource>& source,
                   const Selection& selection, const Shape& tile) {
  const ArrayInfo& info = source->info();
  Shape most_at_once = granule_of(info, emitter.grain);
  for (std::size_t s = 0; s < tile.size(); ++s)
    most_at_once[s] = selection.step[s] > most_at_once[s] ? 1 : tile[s];
  const auto loader = std::make_shared<const Loader>(
      Loader{source, selection, {selection.count, tile}, std::move(most_at_once)});
  const Array array = emitter.temporary(info.scalar, loader->cuts);
  const std::uint64_t workspace = detail::workspace_for(info, 2 * emitter.grain.tile_bytes);
  const auto add_task = [&emitter, loader, array, workspace](Index number) {
    const bool is_stored = detail::Internals::of(emitter.graph).storing();
    const FileCost cost = is_stored ? loader->cost(number, workspace) : FileCost{};
    emitter.graph
        .task(
            "load", write(array.block(number)),
            scratch<std::byte>(loader->reads_in_place(number) ? 0 : static_cast<Index>(workspace)))
        .flops(cost.flops)
        .near(emitter.position)
        .io(
            [loader, number](View<std::byte> block, std::span<std::byte> buffer) {
              loader->read(number, block.data, buffer);
            },
            cost.bytes, 0, cost.requests)
        .on_workers(cost.flops > 0)
        .repeatable();
    return array.block(number);
  };
  return {info.scalar, loader->cuts, add_task};
}

}  // namespace outcore::lazy
