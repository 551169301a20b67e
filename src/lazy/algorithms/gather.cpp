/// Reading and writing at indices. There is a task for each pair of a block of indices and a block
/// of the array that they may name. The tiles are chosen so that such pairs are few, and where none
/// are, the work is done by sorting.

#include <fmt/core.h>

#include "lazy/algorithms/joins.h"
#include "lazy/algorithms/lines.h"

namespace outcore::lazy {
namespace {

[[noreturn]] void refuse_index(Index index, Index length, std::size_t axis) {
  throw Error(
      ErrorKind::bad_input,
      fmt::format("index {} is out of bounds for axis {} with size {}", index, axis, length));
}

Index checked_index(Index index, Index length, std::size_t axis) {
  if (index < -length || index >= length) refuse_index(index, length, axis);
  return index < 0 ? index + length : index;
}

/// Moves elements between a block of the array and a *dense* block, which has one for each index.
struct IndexedCopy {
  Lines dense;
  Index begin;  ///< Of the array's block, along the axis.
  Index count;  ///< Its length there.
  Index length;
  std::size_t axis;
  Index bytes;     ///< Of an element.
  bool is_shared;  ///< All lines have the same indices.

  /// Calls `move(in_dense, in_array, elements)` for the indices that name the array's block.
  template <class Move>
  void visit(const std::byte* index_block, const Move& move) const {
    const Index inner = dense.inner;
    for (Index o = 0; o < dense.outer; ++o) {
      for (Index j = 0; j < dense.length; ++j) {
        const Index row = (o * dense.length + j) * inner;
        const Index* indices = typed<Index>(index_block) + (is_shared ? j : row);
        for (Index i = 0; i < (is_shared ? 1 : inner); ++i) {
          const Index at = checked_index(indices[i], length, axis) - begin;
          if (at >= 0 && at < count)
            move(row + i, (o * count + at) * inner + i, is_shared ? inner : 1);
        }
      }
    }
  }

  void run(bool is_put, const std::byte* indices, const std::byte* from, std::byte* to) const {
    with_width(bytes, [&]<class T>(T) {
      visit(indices, [&](Index in_dense, Index in_array, Index elements) {
        const T* source = typed<T>(from) + (is_put ? in_dense : in_array);
        T* target = typed<T>(to) + (is_put ? in_array : in_dense);
        if (elements == 1) {
          *target = *source;
        } else {
          std::copy_n(source, elements, target);
        }
      });
    });
  }
};

/// How the array and the dense side are cut, and which of their blocks meet in each line of blocks.
struct Routes {
  Cuts array;
  Cuts dense;
  /// For each block of indices, the array's blocks that it names.
  std::vector<Shape> named = {};
};

/// What `take_along_axis` and `put_along_axis` share. Shared indices have one axis, and others have
/// the shape of the dense side.
class Indexing {
 public:
  Indexing(const Expression& x, const Expression& indices, std::size_t axis)
      : x_(x), indices_(indices), axis_(axis) {}

  bool is_shared() const { return indices_.axes() == 1; }
  bool is_known() const { return is_shared() && indices_.elements(); }
  Index length() const { return x_.shape()[axis_]; }
  Index count() const { return indices_.shape()[is_shared() ? 0 : axis_]; }
  Shape dense_shape() const { return with_length(x_.shape(), axis_, count()); }

  /// Calls `visit(index)` for the known indices from position `begin` up to `end`.
  template <class Visit>
  void for_each_known(Index begin, Index end, const Visit& visit) const {
    const Elements known = *indices_.elements();
    for (Index n = begin; n < end; ++n)
      visit(checked_index(*typed<Index>(known.data + n * known.strides[0]), length(), axis_));
  }

  /// In the array's natural tiles, which need no exchange.
  std::optional<Routes> natural_routes(Lowering& lowering) const {
    const Shape tile = lowering.natural_tile(x_);
    const bool stays = x_.size() * element_bytes(x_.scalar()) <= lowering.grain().group_bytes / 2;
    return routes(tile, dense_length(lowering.grain(), tile), stays ? 16 : 4);
  }

  /// In tiles that are as long as a task allows.
  std::optional<Routes> long_routes(Lowering& lowering) const {
    const Grain& grain = lowering.grain();
    const Index bytes = longest_line_bytes(grain);
    const Index longest = std::min(length(), bytes / element_bytes(x_.scalar()));
    const Shape tile =
        lowering.tile_with(x_, with_length(Shape(x_.axes(), 1), axis_, longest), grain.tile_bytes);
    const Grain wide{tile[axis_] == length() ? grain.tile_bytes : bytes, 0, 0};
    return routes(tile, dense_length(wide, tile), 16);
  }

  Blocks cut_indices(Lowering& lowering, const Routes& routes) const {
    if (!is_shared()) return lowering.cut(indices_, routes.dense);
    return lowering.cut(indices_, Cuts({count()}, {routes.dense.tile()[axis_]}));
  }

  /// For each element of the dense side, and checked.
  Expression all_indices() const {
    Expression checked = checked_indices(indices_, length(), axis_);
    if (!is_shared()) return checked;
    return view(checked, dense_shape(), {{0}, {with_length(Shape(x_.axes()), axis_, 1)}});
  }

  IndexedCopy copy_between(const ArrayPart& array, const Shape& dense) const {
    return {{dense, axis_}, array.begin[axis_],         array.size[axis_], length(),
            axis_,          element_bytes(x_.scalar()), is_shared()};
  }

 private:
  Index dense_length(const Grain& grain, const Shape& tile) const {
    const Index for_indices = is_shared() ? std::max<Index>(1, grain.tile_bytes / 8)
                                          : filling_length(grain, tile, axis_, 8);
    return std::min(for_indices, filling_length(grain, tile, axis_, element_bytes(x_.scalar())));
  }

  /// There are none if the tasks would exceed the blocks by more than the factor `passes`.
  std::optional<Routes> routes(const Shape& tile, Index dense_tile, Index passes) const {
    Routes routes{Cuts(x_.shape(), tile),
                  Cuts(dense_shape(), with_length(tile, axis_, dense_tile))};
    const Index blocks = routes.array.grid()[axis_];
    const Index step = routes.array.tile()[axis_];
    const Index dense_blocks = routes.dense.grid()[axis_];
    Index spare = passes * (blocks + dense_blocks);
    Shape named_by(blocks, -1);
    for (Index block = 0; block < dense_blocks; ++block) {
      Shape& named = routes.named.emplace_back();
      if (is_known() && blocks > 1) {
        for_each_known(routes.dense.start(axis_, block), routes.dense.start(axis_, block + 1),
                       [&](Index index) {
                         if (std::exchange(named_by[index / step], block) != block)
                           named.push_back(index / step);
                       });
        std::ranges::sort(named);
      } else {
        named.resize(blocks);
        std::iota(named.begin(), named.end(), 0);
      }
      if ((spare -= std::ssize(named)) < 0) return std::nullopt;
    }
    return routes;
  }

  Expression x_;
  Expression indices_;
  std::size_t axis_;
};

Expression indices_in_memory(Shape indices) {
  const auto owner = std::make_shared<const Shape>(std::move(indices));
  return from_memory(Scalar::int64, {std::ssize(*owner)},
                     {reinterpret_cast<const std::byte*>(owner->data()), {8}, owner});
}

Expression take_normalised(const Expression& x, const Expression& indices, std::size_t axis);

/// Picks the named elements in their own order first, so that only those have to be exchanged.
Expression take_in_two_steps(const Expression& x, const Indexing& indexing, std::size_t axis) {
  Shape distinct;
  Shape places;
  distinct.reserve(indexing.count());
  places.reserve(indexing.count());
  indexing.for_each_known(0, indexing.count(), [&](Index index) { distinct.push_back(index); });
  std::ranges::sort(distinct);
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  indexing.for_each_known(0, indexing.count(), [&](Index index) {
    places.push_back(std::ranges::lower_bound(distinct, index) - distinct.begin());
  });
  return take_normalised(take_normalised(x, indices_in_memory(std::move(distinct)), axis),
                         indices_in_memory(std::move(places)), axis);
}

/// `target` writes or updates the dense block, or with `is_put` the array's.
template <class Access>
void add_indexed_copy(Graph& graph, const IndexedCopy& copy, bool is_put, const Access& target,
                      Block<std::byte> source, Block<std::byte> indices) {
  graph.task(is_put ? "put" : "take", target, read(source), read(indices))
      .flops(16 * static_cast<double>(copy.dense.count() * copy.dense.length), Arithmetic::vector)
      .cpu([copy, is_put](auto to, auto from, auto where) {
        copy.run(is_put, where.data, from.data, to.data);
      });
}

class TakeOperation final : public Operation {
 public:
  explicit TakeOperation(const IndexedCopy& whole) : whole_(whole) {}

  std::string identity() const override { return fmt::format("take({})", whole_.axis); }

  std::vector<Blocks> lower(Lowering& lowering,
                            const std::vector<Expression>& operands) const override {
    const Expression& x = operands[0];
    const std::size_t axis = whole_.axis;
    const Indexing indexing(x, operands[1], axis);
    std::optional<Routes> routes = indexing.natural_routes(lowering);
    const Index table_bytes = 2 * indexing.count() * Index{sizeof(Index)};
    if (!routes && indexing.is_known() && 2 * indexing.count() <= indexing.length() &&
        table_bytes <= lowering.grain().group_bytes / 8) {
      lowering.graph().reserve(table_bytes);
      return {blocks_of(lowering, take_in_two_steps(x, indexing, axis))};
    }
    if (!routes) routes = indexing.long_routes(lowering);
    if (!routes) return {blocks_of(lowering, take_by_sorting(x, indexing.all_indices(), axis))};

    const Blocks array = lowering.cut(x, routes->array);
    const Blocks indices = indexing.cut_indices(lowering, *routes);
    const Array result = lowering.temporary(x.scalar(), routes->dense);
    const auto make = [=, &lowering](Index number) {
      const BlockLine at(result.cuts(), axis, number);
      const Block<std::byte> index_block = indices[indexing.is_shared() ? at.position : number];
      auto target = write(result.block(number));
      for (const Index n : routes->named[at.position]) {
        const Index block = at.block(array.cuts(), axis, n);
        const Block<std::byte> source = array[block];
        const IndexedCopy copy =
            indexing.copy_between(array.cuts().part(block), result.cuts().part(number).size);
        add_indexed_copy(lowering.graph(), copy, false, target, source, index_block);
        target = update(result.block(number));
      }
      return result.block(number);
    };
    return {Blocks(x.scalar(), result.cuts(), make)};
  }

  bool compute_small(const std::vector<const std::byte*>& operands,
                     const std::vector<std::byte*>& results) const override {
    whole_.run(false, operands[1], operands[0], results[0]);
    return true;
  }

 private:
  IndexedCopy whole_;
};

class PutOperation final : public Operation {
 public:
  explicit PutOperation(const IndexedCopy& whole) : whole_(whole) {}

  std::string identity() const override { return fmt::format("put({})", whole_.axis); }

  std::vector<Blocks> lower(Lowering& lowering,
                            const std::vector<Expression>& operands) const override {
    const Expression& x = operands[0];
    const std::size_t axis = whole_.axis;
    const Indexing indexing(x, operands[1], axis);
    std::optional<Routes> routes = indexing.natural_routes(lowering);
    if (!routes) routes = indexing.long_routes(lowering);
    if (!routes)
      return {blocks_of(lowering, put_by_sorting(x, indexing.all_indices(), operands[2], axis))};

    std::vector<Shape> naming(routes->array.grid()[axis]);
    for (Index n = 0; n < std::ssize(routes->named); ++n) {
      for (const Index block : routes->named[n]) naming[block].push_back(n);
    }
    const Blocks array = lowering.cut(x, routes->array);
    const Blocks indices = indexing.cut_indices(lowering, *routes);
    const Blocks values = lowering.cut(operands[2], routes->dense);
    const Array result = lowering.temporary(x.scalar(), routes->array);
    const auto make = [=, &lowering](Index number) {
      const BlockLine at(result.cuts(), axis, number);
      const Block<std::byte> old = array[number];
      if (naming[at.position].empty()) return old;
      const ArrayPart part = result.cuts().part(number);
      const Index bytes = product_of(part.size) * element_bytes(result.scalar());
      lowering.graph()
          .task("copy", write(result.block(number)), read(old))
          .cpu([bytes](auto to, auto from) { std::copy_n(from.data, bytes, to.data); });
      for (const Index n : naming[at.position]) {
        const Index block = at.block(values.cuts(), axis, n);
        const Block<std::byte> index_block = indices[indexing.is_shared() ? n : block];
        const Block<std::byte> source = values[block];
        const IndexedCopy copy = indexing.copy_between(part, values.cuts().part(block).size);
        add_indexed_copy(lowering.graph(), copy, true, update(result.block(number)), source,
                         index_block);
      }
      return result.block(number);
    };
    return {Blocks(x.scalar(), result.cuts(), make)};
  }

  bool compute_small(const std::vector<const std::byte*>& operands,
                     const std::vector<std::byte*>& results) const override {
    std::copy_n(operands[0], whole_.dense.count() * whole_.length * whole_.bytes, results[0]);
    whole_.run(true, operands[1], operands[2], results[0]);
    return true;
  }

 private:
  IndexedCopy whole_;
};

Expression take_normalised(const Expression& x, const Expression& indices, std::size_t axis) {
  const Indexing indexing(x, indices, axis);
  const Shape shape = indexing.dense_shape();
  const IndexedCopy whole = indexing.copy_between(whole_of(x.shape()), shape);
  return lazy::apply(std::make_shared<TakeOperation>(whole), {x, indices},
                     {{x.scalar(), shape}})[0];
}

Expression as_indices(std::string_view operation, const Expression& indices) {
  if (!is_integer(indices.scalar()))
    refuse_operands(operation, fmt::format("indices cannot be {}", name_of(indices.scalar())));
  if (indices.scalar() != Scalar::uint64) return cast(indices, Scalar::int64);
  // A huge index must stay out of bounds, and not turn negative.
  return cast(map(Function::minimum, {indices, constant(std::uint64_t{INT64_MAX})}), Scalar::int64);
}

/// Broadcasts `x` and the indices against each other, and brings the indices to `Indexing`'s form.
std::pair<Expression, Expression> normalise_indexing(std::string_view operation,
                                                     const Expression& x, const Expression& indices,
                                                     std::size_t axis) {
  require_axis(operation, x, axis);
  if (indices.axes() != x.axes())
    refuse_operands(operation, "the indices must have as many axes as the array");
  const Index length = x.shape()[axis];
  const Index count = indices.shape()[axis];
  const Shape lines =
      broadcast_shapes({with_length(x.shape(), axis, 1), with_length(indices.shape(), axis, 1)});
  if (length == 0 && count * product_of(lines) > 0) refuse_index(0, length, axis);
  const Expression array = broadcast_to(x, with_length(lines, axis, length));
  const Expression wide = as_indices(operation, indices);
  if (Lines(indices.shape(), axis).count() != 1)
    return {array, broadcast_to(wide, with_length(lines, axis, count))};
  const Expression shared = reshape(wide, {count});
  if (shared.elements()) Indexing(array, shared, axis).for_each_known(0, count, [](Index) {});
  return {array, shared};
}

}  // namespace

Expression checked_indices(const Expression& indices, Index length, std::size_t axis) {
  return map_tiles(
      "check indices", fmt::format("{} {}", length, axis), as_indices("checked_indices", indices),
      Scalar::int64, [=](const Blockwise::Tile& from, std::byte* to) {
        for (Index n = 0, count = product_of(from.part.size); n < count; ++n)
          typed<Index>(to)[n] = checked_index(typed<Index>(from.data)[n], length, axis);
      });
}

Expression take_along_axis(const Expression& x, const Expression& indices, std::size_t axis) {
  const auto [array, normal] = normalise_indexing("take_along_axis", x, indices, axis);
  return take_normalised(array, normal, axis);
}

Expression put_along_axis(const Expression& x, const Expression& indices, const Expression& values,
                          std::size_t axis) {
  const auto [array, normal] = normalise_indexing("put_along_axis", x, indices, axis);
  if (array.shape() != x.shape())
    refuse_operands("put_along_axis", "the indices must broadcast to the array's other axes");
  const Indexing indexing(x, normal, axis);
  const Expression dense = broadcast_to(cast(values, x.scalar()), indexing.dense_shape());
  if (dense.size() == 0) return x;
  const IndexedCopy whole = indexing.copy_between(whole_of(x.shape()), dense.shape());
  return lazy::apply(std::make_shared<PutOperation>(whole), {x, normal, dense},
                     {{x.scalar(), x.shape()}})[0];
}

}  // namespace outcore::lazy
