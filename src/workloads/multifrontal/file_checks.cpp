#include "workloads/multifrontal/file_checks.h"

namespace outcore::multifrontal {
namespace {

constexpr bool is_within(Index value, Index least, Index most) {
  return value >= least && value <= most;
}

bool lies_in(Segments segments, Index position, const Outline& outline) {
  return is_within(position, 0, outline.order - 1) &&
         (segments >> (position >> outline.segment_shift) & 1U) != 0;
}

bool has_sound_stretches(const Unit& unit, const Outline& outline) {
  const Segments all =
      ~Segments{0} >> (most_segments - 1 - ((outline.order - 1) >> outline.segment_shift));
  Index width = 0;
  Index border = 0;
  Row number = 0;
  for (const Stretch& stretch : outline.stretches_of(unit)) {
    const bool has_pivots = number++ < unit.pivot_stretches;
    Index& offset = has_pivots ? width : border;
    if (stretch.offset != offset || stretch.count < 1 ||
        !is_within(stretch.entries, 0, INT32_MAX) || stretch.segments == 0 ||
        (stretch.segments & ~all) != 0 || (unit.is_tiled && stretch.count > 2 * largest_tile))
      return false;
    for (Index n = 0; has_pivots && n < stretch.count; ++n) {
      if (!lies_in(stretch.segments, unit.first + offset + n, outline)) return false;
    }
    offset += stretch.count;
  }
  return width == unit.width && (!unit.is_tiled || border == unit.border_rows);
}

template <class T>
bool are_sound(std::span<const Pivot<T>> pivots) {
  for (Index k = 0; k < std::ssize(pivots); ++k) {
    if (!is_within(pivots[k].swap, 0, std::ssize(pivots) - 1 - k)) return false;
  }
  return pivots.back().coupling == T{};
}

template <class T>
bool is_sound_bundle(const Outline& outline, const Unit& unit, const Structure& structure,
                     std::span<const Pivot<T>> pivots) {
  const std::span<const Stretch> stretches = outline.stretches_of(unit);
  const Segments segments = stretches.front().segments | stretches.back().segments;
  return std::ranges::all_of(structure.fronts, [&](const Front& front) {
    return is_within(front.width, 1, unit.largest) && is_within(front.border, 0, unit.largest) &&
           is_within(front.first, unit.first, unit.first + unit.width - front.width) &&
           is_within(front.border_at, 0, unit.border_rows - front.border) &&
           is_within(front.factor_at, 0,
                     unit.factor_size -
                         factor_size_of(front.width, front.border, outline.is_symmetric())) &&
           are_sound(pivots.subspan(front.first - unit.first, front.width)) &&
           std::ranges::all_of(structure.border_of(front),
                               [&](Row position) { return lies_in(segments, position, outline); });
  });
}

bool is_sound_front(const Outline& outline, const Unit& unit, const Structure& structure) {
  const Front& front = structure.fronts[0];
  if (front.border_at != 0 || front.border != unit.border_rows) return false;
  return std::ranges::all_of(
      outline.stretches_of(unit).subspan(unit.pivot_stretches), [&](const Stretch& stretch) {
        return std::ranges::all_of(
            structure.border_of(front).subspan(stretch.offset, stretch.count),
            [&](Row position) { return lies_in(stretch.segments, position, outline); });
      });
}

bool is_sound_matrix(const Outline& outline, const Index* starts, const Row* columns,
                     const Position* positions) {
  const auto is_row = [&](Row number) { return is_within(number, 0, outline.order - 1); };
  return starts[0] == 0 && starts[outline.order] == outline.nonzeros &&
         std::is_sorted(starts, starts + outline.order + 1) &&
         std::all_of(columns, columns + outline.nonzeros, is_row) &&
         std::all_of(positions, positions + outline.order,
                     [&](Position at) { return is_row(at.row) && is_row(at.column); });
}

template <class T>
void record_unit_checks(Graph& graph, const Analysis& analysis, const FactorBlocks& factors,
                        const FactorFile& file) {
  const Outline& outline = *analysis.outline;
  for (Index number = 0; number < std::ssize(outline.units); ++number) {
    const Unit& unit = outline.units[number];
    std::vector<Block<Word>> pieces;
    for (Index k = 0; k < unit.pivot_stretches; ++k)
      pieces.push_back(factors.pivots(unit.first_piece + k));
    graph.task("check unit", update(analysis.structures[number]), update(pieces))
        .near(factors.position_of({number}))
        .cpu([&](View<Row> block, Views<Word> pivots) {
          const Structure structure(block.data, unit.fronts);
          const auto piece = [&](Index k) { return records_in<const Pivot<T>>(pivots[k]); };
          bool is_good = unit.is_tiled ? is_sound_front(outline, unit, structure)
                                       : is_sound_bundle(outline, unit, structure, piece(0));
          for (Index k = 0; k < pivots.size(); ++k) is_good = is_good && are_sound(piece(k));
          if (!is_good) file.refuse("a front does not fit its unit");
        });
  }
}

}  // namespace

bool is_sound(const Outline& outline) {
  if ((outline.order - 1) >> outline.segment_shift >= most_segments) return false;
  const Index count = std::ssize(outline.units);
  Index position = 0;
  Index stretches = 0;
  Index pieces = 0;
  for (Index number = 0; number < count; ++number) {
    const Unit& unit = outline.units[number];
    const Index most = unit.is_tiled ? std::ssize(outline.stretches) : 1;
    const bool fits =
        unit.first == position && is_within(unit.width, 1, outline.order - position) &&
        (unit.parent == none || is_within(unit.parent, number + 1, count - 1)) &&
        unit.first_stretch == stretches && unit.first_piece == pieces &&
        is_within(unit.pivot_stretches, 1, most) && is_within(unit.border_stretches, 0, most) &&
        stretches + unit.pivot_stretches + unit.border_stretches <= std::ssize(outline.stretches) &&
        is_within(unit.fronts, 1, unit.is_tiled ? 1 : unit.width) && unit.border_rows >= 0 &&
        unit.flops > 0 && unit.flops < 1e30 &&
        (unit.is_tiled ||
         (is_within(unit.largest, 1, largest_tile) && is_within(unit.factor_size, 1, INT32_MAX)));
    if (!fits || !has_sound_stretches(unit, outline)) return false;
    position += unit.width;
    stretches += unit.pivot_stretches + unit.border_stretches;
    pieces += unit.pivot_stretches;
  }
  return position == outline.order;
}

void record_checks(Graph& graph, const Analysis& analysis, const FactorBlocks& factors,
                   const FactorFile& file) {
  const StoredMatrix& a = analysis.matrix;
  graph
      .task("check matrix", update(a.starts.block()), read(a.columns.block()),
            update(a.positions.block()))
      .near(0)
      .cpu([&](View<Index> starts, auto columns, View<Position> positions) {
        if (!is_sound_matrix(*analysis.outline, starts.data, columns.data, positions.data))
          file.refuse("an index of its matrix is out of range");
      });
  with_wide_scalar(analysis.outline->is_complex,
                   [&]<class T>(T) { record_unit_checks<T>(graph, analysis, factors, file); });
}

}  // namespace outcore::multifrontal
