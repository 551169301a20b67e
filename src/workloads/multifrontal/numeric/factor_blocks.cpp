#include "workloads/multifrontal/numeric/factor_blocks.h"

#include <numbers>

namespace outcore::multifrontal {
namespace {

Scalar scalar_in(const Outline& outline) {
  return outline.is_complex ? Scalar::complex128 : Scalar::float64;
}

/// The tiles in the first `columns` of a large front's pivots, with those of LU's rows.
Index tiles_before(const Unit& unit, Index columns, bool is_symmetric) {
  const Index side = unit.pivot_stretches + unit.border_stretches;
  const Index lower = columns * side - columns * (columns - 1) / 2;
  return is_symmetric ? lower : 2 * lower - columns;
}

}  // namespace

Array declare_tiles(Runtime& runtime, const Outline& outline, std::span<const Stretch> rows,
                    std::span<const Stretch> columns) {
  const auto lengths_of = [](std::span<const Stretch> stretches) {
    std::vector<Index> lengths(stretches.size());
    std::ranges::transform(stretches, lengths.begin(), &Stretch::count);
    return lengths;
  };
  return runtime.array(scalar_in(outline),
                       Cuts::of_lengths({lengths_of(rows), lengths_of(columns)}));
}

FactorBlocks::FactorBlocks(Runtime& runtime, std::shared_ptr<const Outline> outline, Form form)
    : outline_(std::move(outline)),
      form_(form),
      bundles_(runtime.array(scalar_in(*outline_),
                             Cuts::of_lengths({outline_->for_units([](const Unit& unit) {
                               return unit.is_tiled ? 1 : unit.factor_size;
                             })}))),
      pivots_(runtime, outline_->for_pieces([&](const Stretch& piece) {
        return outline_->is_complex ? words_for<Pivot<std::complex<double>>>(piece.count)
                                    : words_for<Pivot<double>>(piece.count);
      })) {
  Index blocks = 0;
  for (const Unit& unit : outline_->units) {
    OfUnit& own = units_.emplace_back();
    own.first_number = blocks;
    blocks += unit.is_tiled ? tiles_before(unit, unit.pivot_stretches, form != Form::lu) : 1;
    if (!unit.is_tiled) continue;
    const std::span<const Stretch> all = outline_->stretches_of(unit);
    const std::span<const Stretch> pivots = all.first(unit.pivot_stretches);
    own.left = declare_tiles(runtime, *outline_, all, pivots);
    if (form == Form::lu && unit.border_stretches > 0)
      own.beside = declare_tiles(runtime, *outline_, pivots, all.subspan(pivots.size()));
  }
  share_processors();
}

void FactorBlocks::share_processors() {
  const std::vector<Unit>& units = outline_->units;
  // The last of each stands for a parent of all roots.
  std::vector<double> below(units.size() + 1);
  std::vector<double> dealt(units.size() + 1);
  const auto parent_of = [&](std::size_t n) {
    return units[n].parent == none ? units.size() : static_cast<std::size_t>(units[n].parent);
  };
  for (std::size_t n = 0; n < units.size(); ++n) below[parent_of(n)] += below[n] + units[n].flops;
  for (std::size_t n = units.size(); n-- > 0;) {
    const std::size_t parent = parent_of(n);
    const bool is_root = parent == units.size();
    const double whole = is_root ? 1 : units_[parent].share;
    units_[n].share = whole * (below[n] + units[n].flops) / below[parent];
    dealt[parent] += units_[n].share;
    units_[n].share_begin = (is_root ? 0 : units_[parent].share_begin) + whole - dealt[parent];
  }
}

double FactorBlocks::position_of(const FactorPlace& place) const {
  const double turns = 0.5 + static_cast<double>(place.column) * std::numbers::phi;
  const OfUnit& own = units_[place.unit];
  return own.share_begin + own.share * (turns - std::floor(turns));
}

Block<std::byte> FactorBlocks::untyped(const FactorPlace& place) const {
  const Unit& unit = outline_->units[place.unit];
  if (!unit.is_tiled) return bundles_.block(place.unit);
  const Index pivots = unit.pivot_stretches;
  const OfUnit& own = units_[place.unit];
  if (place.column < pivots) return own.left.block(place.row * pivots + place.column);
  return own.beside.block(place.row * unit.border_stretches + place.column - pivots);
}

void FactorBlocks::for_each_place(const std::function<void(const FactorPlace&)>& visit) const {
  for (Index n = 0; n < std::ssize(units_); ++n) {
    const Unit& unit = outline_->units[n];
    const Index side = unit.is_tiled ? unit.pivot_stretches + unit.border_stretches : 1;
    for (Index k = 0; k < unit.pivot_stretches; ++k) {
      for (Index i = k; i < side; ++i) visit({n, i, k});
      for (Index j = k + 1; form_ == Form::lu && j < side; ++j) visit({n, k, j});
    }
  }
}

Index FactorBlocks::number_of(const FactorPlace& place) const {
  const Unit& unit = outline_->units[place.unit];
  const Index k = std::min(place.row, place.column);
  const Index below = unit.pivot_stretches + unit.border_stretches - k - 1;
  return units_[place.unit].first_number + tiles_before(unit, k, form_ != Form::lu) +
         (place.row >= place.column ? place.row - k : below + place.column - k);
}

void FactorBlocks::discard(Graph& graph) const {
  graph.discard(bundles_);
  for (const OfUnit& own : units_) {
    if (own.left) graph.discard(own.left);
    if (own.beside) graph.discard(own.beside);
  }
}

}  // namespace outcore::multifrontal
