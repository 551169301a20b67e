/// What the host knows of a sparse factorisation: enough to declare its blocks and its tasks.
///
/// A *front* is the dense matrix in which some consecutive positions, its *pivots*, are eliminated.
/// Its other rows are its *border*. What is left of the border afterwards is its *update*, which is
/// added to its parent. A *unit* is either one large front in tiles, or a *bundle* of small fronts
/// that one task factors.
#pragma once

#include <string>

#include "workloads/multifrontal/blocks.h"

namespace outcore::multifrontal {

enum class Form : std::uint8_t {
  cholesky,   ///< L·Lᴴ
  hermitian,  ///< L·D·Lᴴ
  symmetric,  ///< L·D·Lᵀ, of a complex matrix
  lu,
};

/// A larger tile would be no faster, and the offsets within a bundle have 32 bits.
constexpr Index largest_tile = 2048;

/// A vector in the order of elimination is cut into equal *segments*. This has a bit for each.
using Segments = std::uint64_t;
constexpr int most_segments = 64;

/// Some of a unit's rows: those of one tile, or all pivots or the whole border of a bundle.
struct Stretch {
  Row offset = 0;  ///< Among the unit's pivots, or in its border.
  Row count = 0;
  Row lowest = 0;  ///< Of its positions.
  Row highest = 0;
  Segments segments = 0;
  Index entries = 0;  ///< Of A, in the columns and rows of its pivots.

  bool overlaps(const Stretch& other) const {
    return lowest <= other.highest && other.lowest <= highest;
  }
};

struct Unit {
  Row first = 0;  ///< The position of its first pivot.
  Row width = 0;
  Row fronts = 0;
  Row parent = none;  ///< The unit that takes its updates,
  Row target = none;  ///< and the first pivot of the front there.
  Row is_tiled = 0;
  Row first_stretch = 0;
  Row pivot_stretches = 1;
  Row border_stretches = 0;
  Row first_piece = 0;  ///< The stretches of pivots of all units are numbered as *pieces*.
  Row border_rows = 0;  ///< In all its fronts.
  Row largest = 0;      ///< The greatest order of its fronts.
  /// The rest are in elements, and the last three are for a bundle.
  Index factor_size = 0;
  Index update_size = 0;
  Index stack_size = 0;
  Index panel_size = 0;
  double flops = 0;
};

/// A unit's *structure* is one of these for each front, children before their parents, and then
/// the positions in all their borders.
struct Front {
  Row first;
  Row width;
  Row border;
  Row descendants;  ///< In the same unit.
  Row border_at;
  Row factor_at;  ///< The pivots' square, the rows below it, and for LU the columns beside it.
  Row update_at;  ///< On the stack, from its end if negative. For a root, in the unit's update.
  Row is_root;
};

constexpr Index structure_size(const Unit& unit) {
  return Index{unit.fronts} * static_cast<Index>(sizeof(Front) / sizeof(Row)) + unit.border_rows;
}

/// A kernel's view of a structure.
class Structure {
 public:
  Structure(const Row* block, Row count)
      : fronts(reinterpret_cast<const Front*>(block), count),
        borders_(reinterpret_cast<const Row*>(fronts.data() + count)) {}

  std::span<const Row> border_of(const Front& front) const {
    return {borders_ + front.border_at, static_cast<std::size_t>(front.border)};
  }
  /// Calls `visit` for the roots of the trees that make up the `count` fronts before `end`.
  template <class Visit>
  void for_each_root(Index end, Index count, const Visit& visit) const {
    for (Index n = end - 1; n >= end - count; n -= fronts[n].descendants + 1) visit(fronts[n]);
  }

  std::span<const Front> fronts;

 private:
  const Row* borders_;
};

constexpr Index factor_size_of(Index width, Index border, bool is_symmetric) {
  return width * (width + (is_symmetric ? 1 : 2) * border);
}

/// Those of Cholesky in real numbers.
constexpr double flops_of(double width, double border) {
  return width * (border * (border + width) + width * width / 3);
}

struct Outline {
  Index order = 0;
  Index nonzeros = 0;
  bool is_complex = false;
  Form form = Form::lu;  ///< The first to try.
  Index tile = 0;
  int segment_shift = 0;
  std::vector<Unit> units;  ///< Children before their parents.
  std::vector<Stretch> stretches;
  std::string ordering;
  Index factor_entries = 0;
  double norm = 0;         ///< ‖A‖∞
  double scaled_norm = 0;  ///< The same once A is scaled.
  /// The determinant of A, divided by that of the matrix that is factored.
  double log_scale = 0;
  int permutation_sign = 1;

  bool is_symmetric() const { return form != Form::lu; }
  Index element_bytes() const { return is_complex ? 16 : 8; }
  Index pieces() const { return units.back().first_piece + units.back().pivot_stretches; }
  std::span<const Stretch> stretches_of(const Unit& unit) const {
    return std::span(stretches).subspan(unit.first_stretch,
                                        unit.pivot_stretches + unit.border_stretches);
  }
  /// The value of `of(stretch)` for each piece.
  template <class Of>
  std::vector<Index> for_pieces(const Of& of) const {
    std::vector<Index> values;
    for (const Unit& unit : units) {
      for (const Stretch& stretch : stretches_of(unit).first(unit.pivot_stretches))
        values.push_back(of(stretch));
    }
    return values;
  }
  template <class Of>
  std::vector<Index> for_units(const Of& of) const {
    std::vector<Index> values(units.size());
    std::ranges::transform(units, values.begin(), of);
    return values;
  }
  /// Real operations for each that `flops_of` counts.
  double flop_factor() const { return (is_symmetric() ? 1 : 2) * (is_complex ? 4 : 1); }
  /// For `Graph::reserve`: itself, and the handles on the blocks that it describes.
  std::uint64_t heap_bytes() const {
    const auto tiled = static_cast<std::uint64_t>(std::ranges::count(units, 1, &Unit::is_tiled));
    return units.size() * (2 * sizeof(Unit) + 384) + tiled * 4 * kib +
           stretches.size() * (2 * sizeof(Stretch) + 128);
  }
};

}  // namespace outcore::multifrontal
