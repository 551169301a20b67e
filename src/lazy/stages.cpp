/// The passes of `Stages`. `stored.cpp` has the other stages.
#include "lazy/stages.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "lazy/copying.h"
#include "lazy/index_map.h"
#include "support/parts.h"

namespace outcore::lazy {
namespace {

/// A tile of the program's memory has runs of at least this many elements.
constexpr Index least_run_in_memory = 64;

InputLayout layout_of_blocks(const Blocks& blocks, IndexMap indices) {
  return {blocks.scalar(), std::move(indices), blocks.cuts().tile(),
          strides_of(blocks.cuts().shape(), 1)};
}

InputLayout layout_of_memory(const FusedInput& input, const Elements& elements) {
  const Shape& shape = input.array.shape();
  Axes order = inner_first(shape.size());
  std::ranges::stable_sort(order, {}, [&](std::size_t s) {
    return elements.strides[s] == 0 ? INT64_MAX : std::abs(elements.strides[s]);
  });
  return {input.array.scalar(), input.indices,
          grow(Shape(shape.size(), 1), shape, order, fill_of(least_run_in_memory)),
          elements.strides, true};
}

}  // namespace

Stages::Draft Stages::draft(const std::vector<Product>& products, Fuse fuse) {
  const Shape& shape = products[0].value.shape();
  const Node* root = &products[0].value.node();
  Draft made{Fusion(shape, [this, root, fuse](const Expression& x) {
    return &x.node() == root && fuse != Fuse::as_chosen ? fuse == Fuse::nothing
                                                        : terms_.of(x).is_stored;
  })};
  for (const Product& product : products) {
    made.outcomes.push_back({made.fusion.add(product.value), product.reducer,
                             product.labels ? made.fusion.add(*product.labels) : -1});
  }
  for (const FusedInput& input : made.fusion.inputs)
    made.layouts.push_back(layout_of(input, shape, made.selections.emplace_back()));
  return made;
}

bool Stages::is_loaded(const Term& term) {
  if (inputs_.in_place(term)) return false;
  return term.definition.as<Elements>() ||
         (term.definition.as<Opened>() && inputs_.of(term).source);
}

InputLayout Stages::layout_of(const FusedInput& input, const Shape& shape, Selection& selection) {
  const Term& term = terms_.of(input.array);
  if (!is_loaded(term)) {
    const std::optional<Elements> known = inputs_.in_place(term);
    return known ? layout_of_memory(input, *known) : layout_of_blocks(stored(term), input.indices);
  }
  const ArrayInfo& info = inputs_.of(term).info;
  IndexMap indices = input.indices;
  selection = select(info, indices, shape, grain());
  return {info.scalar, std::move(indices), granule_of(info, selection, grain()),
          strides_of(selection.count, 1, info.fortran_order)};
}

std::shared_ptr<Pass> Stages::make_pass(std::vector<Product> products,
                                        const std::optional<Cuts>& cuts, Fuse fuse) {
  const Shape shape = products[0].value.shape();
  Draft made = draft(products, fuse);
  PassTiling tiling(shape, made.layouts, products, grain());
  Pass::Setup setup{cuts ? *cuts : Cuts(shape, tiling.natural_tile())};
  const Shape& tile = setup.cuts.tile();
  PassTiling::Visit visit = tiling.visit_with(tile);
  // A pass that only reads one input in its natural tiles is where an exchange begins.
  if (!cuts && !products[0].reducer && made.layouts.size() == 1) visit.crossing.clear();
  double crossing_bytes = 0;
  for (const std::size_t n : visit.crossing) crossing_bytes += tiling.bytes_of_input(n);
  // Exchanging the result may move less than exchanging its inputs.
  const Expression& first = products[0].value;
  if (cuts && products.size() == 1 && fuse == Fuse::as_chosen &&
      crossing_bytes > static_cast<double>(bytes_in(first)) &&
      terms_.of(first).definition.as<Mapping>())
    return make_pass(std::move(products), cuts, Fuse::nothing);

  for (std::size_t n = 0; n < made.layouts.size(); ++n) {
    const FusedInput& origin = made.fusion.inputs[n];
    const Term& term = terms_.of(origin.array);
    PassInput& input =
        setup.inputs.emplace_back(PassInput{term.value.scalar(), made.layouts[n].indices});
    if (made.layouts[n].is_in_memory) {
      input.elements = *inputs_.in_place(term);
      input.guard = inputs_.guard_of(term);
      continue;
    }
    if (std::ranges::count(visit.crossing, n) > 0) {
      exchange_input(input, origin, shape, visit.exchanged_tile);
    } else {
      input.blocks = is_loaded(term) ? loaded(term, made.selections[n], tiling.wanted_of(n, tile))
                                     : stored(term);
    }
    tiling.set_input(n, layout_of_blocks(*input.blocks, input.indices));
  }
  setup.hull = tiling.visit_with(tile).hull;
  setup.values = std::move(made.fusion.values);
  setup.outcomes = std::move(made.outcomes);
  setup.products = std::move(products);
  return std::make_shared<Pass>(emitter_, std::move(setup));
}

void Stages::exchange_input(PassInput& input, const FusedInput& origin, const Shape& shape,
                            const Shape& tile) {
  // The input is first laid out as the pass sees it, with its broadcast axes left short.
  Shape own = shape;
  for (std::size_t a = 0; a < own.size(); ++a)
    own[a] = is_broadcast(origin.indices, a) ? 1 : own[a];
  input.indices = identity_map(own);
  const bool is_whole = own == origin.array.shape() && origin.indices == input.indices;
  const Term& seen =
      terms_.of(is_whole ? origin.array
                         : make_node(input.scalar, own, {Viewing{origin.indices}, {origin.array}}));
  const Blocks from =
      is_whole && !is_loaded(seen)
          ? stored(seen)
          : make_pass({{seen.value}}, std::nullopt, Fuse::through_root)->blocks_of(0);
  input.blocks = exchange(emitter_, from, clipped(tile, own));
}

Shape Stages::natural_tile(const Expression& x) {
  if (x.size() == 0) return clipped(x.shape(), x.shape());
  const Term& term = terms_.of(x);
  if (const auto found = natural_tiles_.find(term.number); found != natural_tiles_.end())
    return found->second;
  const std::vector<Product> products{{term.value}};
  const PassTiling tiling(x.shape(), draft(products, Fuse::as_chosen).layouts, products, grain());
  return natural_tiles_[term.number] = tiling.natural_tile();
}

Shape Stages::tile_with(const Expression& x, const Shape& least, Index bytes) {
  const Shape unit = clipped(least, x.shape());
  const Shape hull = hull_of(unit, natural_tile(x), x.shape());
  const Fill fill = fill_of(bytes / element_bytes(x.scalar()));
  const Axes order = inner_first(x.axes());
  const Shape tile = grow(unit, hull, order, fill);
  return fill(tile) > 1.0 / 3 ? tile : grow(tile, x.shape(), order, fill);
}

Blocks Stages::cut(const Expression& x, const Cuts& cuts) {
  if (cuts.shape() != x.shape())
    refuse("the cuts do not have the shape " + format_shape(x.shape()));
  if (x.size() == 0) return {x.scalar(), cuts, {}};
  if (const Index bytes = product_of(cuts.tile()) * element_bytes(x.scalar());
      !operation_.empty() && bytes > largest_cut_bytes_) {
    largest_cut_bytes_ = bytes;
    largest_cut_ = fmt::format("{} needs {} elements ({}) in memory at once", operation_,
                               fmt::join(cuts.tile(), " x "), format_size(bytes));
  }
  const Term& term = terms_.of(x);
  std::pair key(term.number, std::vector<Shape>{cuts.tile()});
  for (std::size_t a = 0; !cuts.is_even() && a < cuts.axes(); ++a)
    key.second.push_back(lengths_along(cuts, a));
  if (const auto found = cut_.find(key); found != cut_.end()) return found->second;
  const Blocks blocks = make_pass({{term.value}}, cuts)->blocks_of(0);
  return cut_.emplace(std::move(key), blocks).first->second;
}

std::shared_ptr<Pass> Stages::pass_with_reductions(std::vector<Product> products,
                                                   const std::optional<Cuts>& cuts,
                                                   Terms::Level level,
                                                   std::vector<const Term*> reductions) {
  constexpr std::size_t most_inputs = 16;
  if (!waiting_) {
    waiting_.emplace();
    for (const Term* term : terms_.first_terms()) {
      if (!term->definition.as<Reducing>()) continue;
      const Shape& shape = term->definition.operands[0].shape();
      (*waiting_)[{terms_.level_of_reduction(*term), shape}].push_back(term);
    }
  }
  const Expression first = products[0].value;
  const Shape tile = cuts ? cuts->tile() : natural_tile(first);
  std::vector<const Term*>& siblings = (*waiting_)[{level, first.shape()}];
  const bool is_known = reductions.empty() || std::erase(siblings, reductions[0]) > 0;
  const std::size_t first_reduction = products.size() - reductions.size();
  for (std::size_t n = 0; is_known && n < std::min(siblings.size(), 4 * most_products) &&
                          products.size() < most_products;) {
    products.push_back(product_of_reduction(siblings[n]->definition));
    const Draft made = draft(products, Fuse::as_chosen);
    const PassTiling tiling(first.shape(), made.layouts, products, grain());
    if (made.layouts.size() <= most_inputs && tiling.suits(tile) &&
        tiling.visit_with(cuts ? tile : tiling.natural_tile()).crossing.empty()) {
      reductions.push_back(siblings[n]);
      siblings.erase(siblings.begin() + static_cast<std::ptrdiff_t>(n));
    } else {
      products.pop_back();
      ++n;
    }
  }
  const std::shared_ptr<Pass> pass = make_pass(std::move(products), cuts);
  for (std::size_t n = 0; n < reductions.size(); ++n)
    stored_.emplace(reductions[n]->number, pass->blocks_of(first_reduction + n));
  return pass;
}

void Stages::add_pass(std::vector<Product> products, const Cuts& cuts, Terms::Level level) {
  pass_with_reductions(std::move(products), cuts, level, {})->add_all_tasks();
}

}  // namespace outcore::lazy
