#include "lazy/pass.h"

#include <algorithm>

#include "lazy/copying.h"
#include "lazy/index_map.h"
#include "lazy/pass_kernel.h"
#include "lazy/tiles.h"
#include "support/division.h"
#include "support/parts.h"

namespace outcore::lazy {
namespace {

/// The block of a reduction's result that a tile adds to.
Index block_of_reduction(const Reducer& reducer, const Shape& grid, const Shape& position) {
  Index number = 0;
  for (std::size_t a = 0; a < grid.size(); ++a)
    number = reducer.runs_along(a) ? number : number * grid[a] + position[a];
  return number;
}

}  // namespace

Product product_of_reduction(const Definition& reduction) {
  const std::vector<Expression>& operands = reduction.operands;
  return {operands[0], reduction.as<Reducing>()->reducer,
          operands.size() > 1 ? std::optional(operands[1]) : std::nullopt};
}

Pass::Pass(Emitter& emitter, Setup setup)
    : emitter_(emitter),
      inputs_(std::move(setup.inputs)),
      products_(std::move(setup.products)),
      only_copies_(products_.size() == 1 && !products_[0].reducer && !products_[0].memory &&
                   setup.values.size() == 1 && inputs_.size() == 1 && inputs_[0].blocks &&
                   only_shifts(inputs_[0].indices, setup.cuts.shape())),
      gathered_(inputs_.size()) {
  const Cuts& cuts = setup.cuts;
  // A pass keeps a little for each tile, even if it declares no block.
  emitter.count_blocks(cuts.blocks() / 8);
  PassKernel kernel{{cuts.shape(), setup.values, std::move(setup.outcomes)}, cuts};
  for (const PassInput& input : inputs_) {
    kernel.inputs.push_back({input.scalar, input.indices,
                             input.blocks ? input.blocks->shared_cuts() : nullptr, input.elements,
                             input.guard});
  }
  for (std::size_t a = 0; a < cuts.axes(); ++a) {
    const bool is_whole = setup.hull[a] >= cuts.shape()[a];
    hull_.push_back(is_whole ? cuts.grid()[a] : divide_up(setup.hull[a], cuts.tile()[a]));
  }
  Shape group = hull_;
  for (const Product& product : products_) {
    kernel.results.push_back({product.value.scalar(), product.reducer, product.memory});
    for (std::size_t a = 0; product.reducer && a < cuts.axes(); ++a)
      group[a] = product.reducer->runs_along(a) ? cuts.grid()[a] : group[a];
  }
  groups_ = Cuts(cuts.grid(), group);
  is_added_.resize(groups_.blocks());
  if (kernel.suits_gpu()) kernel.gpu = GpuKernels::find(emitter.graph);
  kernel_ = std::make_shared<const PassKernel>(std::move(kernel));
  for (const Product& product : products_) outputs_.push_back(output_for(product));
  emitter.graph.reserve(4096);
}

Pass::Output Pass::output_for(const Product& product) const {
  const Cuts& cuts = kernel_->cuts;
  if (!product.reducer)
    return {.cuts = cuts, .blocks = std::vector<detail::BlockRef>(cuts.blocks())};
  const Reducer& reducer = *product.reducer;
  Output output{Cuts(reduced_shape(reducer, cuts.shape()), reduced_shape(reducer, cuts.tile()))};
  const Index blocks = output.cuts.blocks();
  const Index bytes = product_of(output.cuts.tile()) * reducer.state_bytes();
  const Index ranks = emitter_.runtime.ranks();
  const Index side_by_side =
      product_of(reduced_shape(reducer, hull_)) / std::max<Index>(reducer.groups, 1);
  const Index wanted = divide_up(emitter_.grain.workers / ranks, side_by_side);
  const Index room = emitter_.grain.group_bytes / (bytes * side_by_side * std::ssize(products_));
  output.lanes = std::max<Index>(std::min({wanted, room, cuts.blocks() / blocks / 2}), 1);
  output.states = emitter_.buffers(blocks * ranks * output.lanes, bytes);
  output.is_started.resize(blocks * ranks * output.lanes);
  output.tiles_seen.resize(blocks * ranks);
  output.blocks.resize(blocks);
  return output;
}

Blocks Pass::blocks_of(std::size_t product) {
  const std::optional<Reducer>& reducer = products_[product].reducer;
  const Scalar scalar = reducer ? reducer->result_scalar() : products_[product].value.scalar();
  const auto add_tasks = [self = shared_from_this(), product, &reducer](Index number) {
    const Shape& grid = self->kernel_->cuts.grid();
    ArrayPart position{Shape(grid.size()), Shape(grid.size(), 1)};
    for (Index a = std::ssize(grid), left = number; a-- > 0;) {
      if (reducer && reducer->runs_along(a)) continue;
      position.begin[a] = left % grid[a];
      left /= grid[a];
    }
    self->add_group(self->groups_.numbers_in(position)[0]);
    return Block<std::byte>{self->outputs_[product].blocks[number]};
  };
  return {scalar, outputs_[product].cuts, add_tasks};
}

void Pass::add_all_tasks() {
  for (Index group = 0; group < groups_.blocks(); ++group) add_group(group);
}

void Pass::add_group(Index group) {
  if (is_added_[group]) return;
  is_added_[group] = true;
  const Index ranks = emitter_.runtime.ranks();
  const std::optional<double> outer = emitter_.position;
  // A single hull runs where it is wanted. Others are dealt out to the ranks in turn.
  const bool stays = ranks == 1 || (outer && groups_.tile() == clipped(hull_, groups_.shape()));
  for_each_part(groups_.part(group), hull_, [&](const ArrayPart& hull) {
    if (!stays)
      emitter_.position =
          (static_cast<double>(hulls_added_++ % ranks) + 0.5) / static_cast<double>(ranks);
    for_each_part(hull, Shape(hull_.size(), 1), [&](const ArrayPart& tile) { add_tile(tile); });
  });
  emitter_.position = outer;
}

Block<std::byte> Pass::declared_block(std::size_t product, Index number) {
  Output& output = outputs_[product];
  const Product& made = products_[product];
  if (!output.array) {
    const Scalar scalar = made.reducer ? made.reducer->result_scalar() : made.value.scalar();
    output.array = emitter_.temporary(scalar, output.cuts);
  }
  return output.array.block(number);
}

void Pass::hand_over(std::size_t product, Index number, Block<std::byte> block) {
  outputs_[product].blocks[number] = block;
  if (products_[product].take) products_[product].take(number, block);
}

void Pass::add_copy(Index tile) {
  const Blocks& from = *inputs_[0].blocks;
  const ArrayPart box = box_of(inputs_[0].indices, kernel_->cuts.part(tile));
  const Index first = from.cuts().numbers_in(box)[0];
  if (from.cuts().part(first) == box) return hand_over(0, tile, from[first]);
  const Block<std::byte> block = declared_block(0, tile);
  gather(emitter_, from, box, block);
  hand_over(0, tile, block);
}

Block<std::byte> Pass::block_of_input(std::size_t input, Index tile) {
  const Blocks& from = *inputs_[input].blocks;
  const IndexMap& indices = inputs_[input].indices;
  const Cuts& cuts = kernel_->cuts;
  const ArrayPart box = box_of(indices, cuts.part(tile));
  const std::vector<Index> numbers = from.cuts().numbers_in(box);
  if (numbers.size() == 1) return from[numbers[0]];
  Gathered& gathered = gathered_[input];
  // Along a broadcast axis, the next tile wants the same box.
  if (gathered.last_box == box) return gathered.buffers.block(gathered.last_tile);
  if (!gathered.buffers) {
    const Index elements = product_of(box_of(indices, whole_of(cuts.tile())).size);
    gathered.buffers = emitter_.buffers(cuts.blocks(), elements * element_bytes(from.scalar()));
  }
  gathered.last_box = box;
  gathered.last_tile = tile;
  gather(emitter_, from, box, gathered.buffers.block(tile));
  return gathered.buffers.block(tile);
}

Pass::Turn Pass::take_turn(std::size_t product, const Shape& position) {
  Output& output = outputs_[product];
  const Cuts& cuts = kernel_->cuts;
  const Index ranks = emitter_.runtime.ranks();
  const auto rank = static_cast<Index>(emitter_.position.value_or(0) * static_cast<double>(ranks));
  const Index number = block_of_reduction(*products_[product].reducer, cuts.grid(), position);
  const auto seen = std::span(output.tiles_seen).subspan(number * ranks, ranks);
  const Index state = (number * ranks + rank) * output.lanes + seen[rank]++ % output.lanes;
  const bool is_first = !output.is_started[state];
  output.is_started[state] = true;
  const Index all_seen = std::accumulate(seen.begin(), seen.end(), Index{0});
  return {number, output.states.block(state), is_first,
          all_seen == cuts.blocks() / output.cuts.blocks()};
}

void Pass::add_tile(const ArrayPart& position) {
  const Index tile = kernel_->cuts.number(position.begin);
  if (only_copies_) return add_copy(tile);
  std::vector<Block<std::byte>> from;
  for (std::size_t n = 0; n < inputs_.size(); ++n) {
    if (inputs_[n].blocks) from.push_back(block_of_input(n, tile));
  }
  std::vector<Block<std::byte>> written;
  std::vector<Block<std::byte>> updated;
  std::vector<Turn> turns(products_.size());
  std::uint64_t starts = 0;
  for (std::size_t n = 0; n < products_.size(); ++n) {
    if (products_[n].memory != nullptr) continue;
    turns[n] = products_[n].reducer ? take_turn(n, position.begin)
                                    : Turn{tile, declared_block(n, tile), true, true};
    (turns[n].is_first ? written : updated).push_back(turns[n].block);
    starts |= std::uint64_t{turns[n].is_first} << n;
  }
  const auto positions = static_cast<double>(product_of(kernel_->cuts.part(tile).size));
  auto task =
      emitter_.graph.task(products_[0].reducer ? "reduce" : "map", read(from), write(written),
                          update(updated), scratch<std::byte>(kernel_->program.workspace_bytes()));
  task.flops(positions * kernel_->program.flops(), Arithmetic::vector)
      .near(emitter_.position)
      .cpu([kernel = kernel_, tile, starts](auto... views) {
        kernel->run(tile, starts, nullptr, views...);
      });
  if (kernel_->gpu) {
    detail::Internals::attach_cuda(task,
                                   [kernel = kernel_, tile, starts](const detail::Call& call) {
                                     kernel->run_on_gpu(tile, starts, call);
                                   });
  }
  for (std::size_t n = 0; n < products_.size(); ++n) {
    if (!turns[n].is_last) continue;
    products_[n].reducer ? finish_reduction(n, turns[n].number)
                         : hand_over(n, tile, turns[n].block);
  }
}

void Pass::finish_reduction(std::size_t product, Index number) {
  const Output& output = outputs_[product];
  const Index lanes = output.lanes * emitter_.runtime.ranks();
  const Index count = product_of(output.cuts.part(number).size);
  const Reducer& reducer = *products_[product].reducer;
  std::optional<Block<std::byte>> sum;
  for (Index state = number * lanes; state < (number + 1) * lanes; ++state) {
    if (!output.is_started[state]) continue;
    if (!sum) {
      sum = output.states.block(state);
      continue;
    }
    emitter_.graph.task("merge", update(*sum), read(output.states.block(state)))
        .near(emitter_.position)
        .cpu([reducer, count](View<std::byte> states, View<const std::byte> others) {
          reducer.merge(states.data, others.data, count);
        });
  }
  const Block<std::byte> result = declared_block(product, number);
  emitter_.graph.task("finish", read(*sum), write(result))
      .near(emitter_.position)
      .cpu([reducer, count](View<const std::byte> states, View<std::byte> results) {
        reducer.finish(states.data, results.data, count);
      });
  hand_over(product, number, result);
}

}  // namespace outcore::lazy
