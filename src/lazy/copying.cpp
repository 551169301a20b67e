#include "lazy/copying.h"

#include <algorithm>
#include <cmath>

#include "lazy/node.h"
#include "lazy/tiles.h"
#include "support/parts.h"
#include "support/units.h"

namespace outcore::lazy {
namespace {

/// The planner holds several steps for each block of the largest task.
constexpr Index most_gathered_blocks = 128;

Index bytes_in(const ArrayPart& part, Scalar scalar) {
  return product_of(part.size) * element_bytes(scalar);
}

/// The cuts whose blocks each lie in one block of `first` and in one of `second`, and are no longer
/// than `longest`.
Cuts common_cuts(const Cuts& first, const Cuts& second, const Shape& longest) {
  std::vector<Shape> lengths(first.axes());
  for (std::size_t a = 0; a < first.axes(); ++a) {
    for (Index at = 0, i = 1, j = 1; at < first.shape()[a];) {
      const Index end = std::min({first.start(a, i), second.start(a, j), at + longest[a]});
      lengths[a].push_back(end - std::exchange(at, end));
      i += first.start(a, i) == end ? 1 : 0;
      j += second.start(a, j) == end ? 1 : 0;
    }
  }
  return Cuts::of_lengths(lengths);
}

/// Cuts one group of blocks at a time into the pieces of an exchange.
class Regrouping {
 public:
  Regrouping(Emitter& emitter, Blocks from, Cuts groups, const Cuts& pieces)
      : emitter_(emitter),
        from_(std::move(from)),
        groups_(std::move(groups)),
        layout_(std::make_shared<const Layout>(Layout{from_.scalar(), from_.cuts(), pieces})),
        pieces_(emitter.temporary(from_.scalar(), pieces)),
        is_added_(groups_.blocks()),
        is_begun_(pieces.blocks()) {}

  Block<std::byte> piece(Index number) {
    const Index group = groups_.numbers_in(layout_->pieces.part(number))[0];
    if (!is_added_[group]) add_group(groups_.part(group));
    is_added_[group] = true;
    return pieces_.block(number);
  }

 private:
  struct Layout {
    Scalar scalar;
    Cuts blocks;
    Cuts pieces;

    /// The views are those of the blocks and the pieces that hold some of `part`.
    void copy(const ArrayPart& part, Views<const std::byte> from, Views<std::byte> to,
              Workers& workers) const {
      std::vector<Piece> sources;
      for (const Index number : blocks.numbers_in(part))
        sources.push_back(piece_at(blocks.part(number), from[std::ssize(sources)].data, scalar));
      const std::vector<Index> numbers = pieces.numbers_in(part);
      workers.parallel_for(to.size(), [&](Index n) {
        const Target target(pieces.part(numbers[n]), to[n].data, scalar);
        for (const Piece& source : sources) copy_piece(source, target);
      });
    }
  };

  void add_group(const ArrayPart& group) {
    // Each task names many pieces, so the more there are, the more blocks it takes at once.
    const Index pieces = std::ssize(layout_->pieces.numbers_in(group));
    const Shape& tile = from_.cuts().tile();
    const Shape batch =
        grow(clipped(tile, group.size), group.size, inner_first(tile.size()),
             fill_of(std::max(product_of(tile) * (1 + pieces / 64),
                              emitter_.grain.tile_bytes / element_bytes(from_.scalar()))));
    for_each_part(group, batch, [&](const ArrayPart& part) { add_batch(part); });
  }

  void add_batch(const ArrayPart& part) {
    std::vector<Block<std::byte>> from;
    for (const Index number : from_.cuts().numbers_in(part)) from.push_back(from_[number]);
    std::vector<Block<std::byte>> to;
    bool is_any_begun = false;
    for (const Index number : layout_->pieces.numbers_in(part)) {
      to.push_back(pieces_.block(number));
      is_any_begun = is_any_begun || is_begun_[number];
      is_begun_[number] = true;
    }
    emitter_.graph.task("exchange", read(from), is_any_begun ? update(to) : write(to))
        .touches(2.0 * static_cast<double>(bytes_in(part, from_.scalar())))
        .near(emitter_.position)
        .parallel([layout = layout_, part](Workers& workers, Views<const std::byte> blocks,
                                           Views<std::byte> pieces) {
          layout->copy(part, blocks, pieces, workers);
        });
  }

  Emitter& emitter_;
  Blocks from_;
  Cuts groups_;
  std::shared_ptr<const Layout> layout_;
  Array pieces_;
  std::vector<bool> is_added_;
  std::vector<bool> is_begun_;
};

/// The shapes of the groups, from that of the array's own blocks to that of the wanted tiles.
std::vector<Shape> groups_of_exchange(const Blocks& from, const Shape& wanted, const Grain& grain) {
  constexpr double most_trips = 6;
  const Shape& shape = from.cuts().shape();
  const Shape& tile = from.cuts().tile();
  const auto size = static_cast<double>(element_bytes(from.scalar()));
  const Shape hull = hull_of(tile, wanted, shape);
  const double span = static_cast<double>(product_of(hull)) * size;
  const auto room = static_cast<double>(grain.group_bytes);
  const auto least_piece = [&](double trips) {
    const double of_plan =
        static_cast<double>(product_of(shape)) * size * plan_bytes_per_block / room;
    return std::min(room / 8,
                    std::max(static_cast<double>(grain.tile_bytes) / 128, trips * of_plan));
  };
  // With groups of g bytes and k trips, a piece has about g (g / span)^(1/k) bytes. Groups that are
  // no larger than good pieces need start the pipeline sooner.
  const double good_piece = std::max(least_piece(1), static_cast<double>(grain.tile_bytes) / 8);
  const double group = std::min(room, std::sqrt(good_piece * span));
  double trips = 1;
  while (trips < most_trips &&
         group * std::pow(group / span, 1 / trips) < 0.99 * least_piece(trips))
    ++trips;
  const Fill fill = fill_of(static_cast<Index>(group / size));
  const Axes order = inner_first(shape.size());
  const Shape first = grow(tile, hull, order, fill);
  const Shape last = grow(wanted, hull_of(wanted, tile, shape), order, fill);
  std::vector<Shape> groups{first};
  for (double trip = 1; trip < trips; ++trip) {
    Shape between;
    for (std::size_t a = 0; a < shape.size(); ++a) {
      const double ratio = static_cast<double>(last[a]) / static_cast<double>(first[a]);
      between.push_back(
          std::llround(static_cast<double>(first[a]) * std::pow(ratio, trip / trips)));
    }
    groups.push_back(shrink(clipped(between, shape), order, fill_of(grain.group_bytes / size)));
  }
  groups.push_back(last);
  return groups;
}

}  // namespace

void copy_piece(const Piece& from, const Target& to) {
  copy_overlap({"", {}, to.scalar}, from, to);
}

void gather(Emitter& emitter, const Blocks& from, const ArrayPart& part, Block<std::byte> to) {
  const std::vector<Index> numbers = from.cuts().numbers_in(part);
  const Scalar scalar = from.scalar();
  for (std::size_t next = 0; next < numbers.size();) {
    const bool is_first = next == 0;
    const auto first = static_cast<Index>(next);
    std::vector<Block<std::byte>> blocks;
    Index named = 0;
    Index copied = 0;
    for (; next < numbers.size() && std::ssize(blocks) < most_gathered_blocks; ++next) {
      const ArrayPart own = from.cuts().part(numbers[next]);
      named += bytes_in(own, scalar);
      if (!blocks.empty() && named > emitter.grain.group_bytes / 2) break;
      copied += bytes_in(overlap_of(own, part), scalar);
      blocks.push_back(from[numbers[next]]);
    }
    emitter.graph.task("gather", read(blocks), is_first ? write(to) : update(to))
        .touches(2.0 * static_cast<double>(copied))
        .near(emitter.position)
        .cpu([cuts = from.shared_cuts(), part, first, scalar](Views<const std::byte> views,
                                                              View<std::byte> whole) {
          const std::vector<Index> all = cuts->numbers_in(part);
          const Target target(part, whole.data, scalar);
          for (Index n = 0; n < views.size(); ++n)
            copy_piece(piece_at(cuts->part(all[first + n]), views[n].data, scalar), target);
        });
    emitter.graph.reserve(64 + 16 * part.size.size());
  }
}

Blocks exchange(Emitter& emitter, const Blocks& from, const Shape& wanted) {
  const Shape& shape = from.cuts().shape();
  const std::vector<Shape> groups = groups_of_exchange(from, wanted, emitter.grain);
  const Index size = element_bytes(from.scalar());
  Blocks pieces = from;
  const auto regroup = [&](const Cuts& own, const Cuts& cuts) {
    const auto stage = std::make_shared<Regrouping>(emitter, pieces, own, cuts);
    pieces = Blocks(from.scalar(), cuts, [stage](Index number) { return stage->piece(number); });
  };
  for (std::size_t n = 0; n + 1 < groups.size(); ++n) {
    Shape piece = groups[n];
    for (std::size_t a = 0; a < piece.size(); ++a) piece[a] = std::min(piece[a], groups[n + 1][a]);
    piece = shrink(piece, inner_first(piece.size()), fill_of(emitter.grain.tile_bytes / size));
    const Cuts own(shape, groups[n]);
    regroup(own, common_cuts(own, Cuts(shape, groups[n + 1]), piece));
  }
  // Were each tile of a group gathered by itself, each would name all of the group's pieces.
  if (product_of(groups.back()) > 2 * product_of(wanted))
    regroup({shape, groups.back()}, {shape, wanted});
  return pieces;
}

}  // namespace outcore::lazy
