#include "workloads/multifrontal/analysis/fronts.h"

#include <array>
#include <numeric>
#include <utility>

#include "support/division.h"

namespace outcore::multifrontal {
namespace {

constexpr Index square(Index side) { return side * side; }

/// Until the units are laid out, a front goes by its last step in the elimination tree.
class FrontFormer {
 public:
  FrontFormer(const NodeGraph& graph, EliminationTree<const Row> tree, Outline& outline, Pool& pool)
      : graph_(graph),
        tree_(tree),
        outline_(outline),
        count_(graph.nodes),
        front_of_(pool.take<Row>(count_)),
        widths_(pool.take<Row>(count_)),
        first_children_(pool.take<Row>(count_ + 1)),
        siblings_(pool.take<Row>(count_)),
        unit_of_(pool.take<Row>(count_, none)) {}

  /// Merges a child into its parent while the operations on the zeros that this adds cost less than
  /// a front does: its calls, and the adding of its update.
  void amalgamate(Pool pool) {
    constexpr double for_calls = 8000;
    constexpr double for_an_update = 12;
    constexpr double for_a_stored_zero = 30;
    const auto wastes = pool.take<float>(count_, 0);
    const auto children = pool.take<Row>(count_);
    std::iota(front_of_.begin(), front_of_.end(), 0);
    link_children();
    for (Row step = 0; step < count_; ++step) {
      widths_[step] = graph_.weight_of(tree_.nodes[step]);
      auto end = children.begin();
      for_each_child(step, [&](Row child) { *end++ = child; });
      std::sort(children.begin(), end, [&](Row a, Row b) {
        return std::pair(tree_.borders[a], a) > std::pair(tree_.borders[b], b);
      });
      for (const Row child : std::span(children.begin(), end)) {
        const double width = widths_[child];
        const double border = tree_.borders[child];
        const double zeros = widths_[step] + tree_.borders[step] - border;
        const double waste = wastes[step] + wastes[child] +
                             width * zeros * (width + 2 * border + zeros + for_a_stored_zero);
        if (zeros > 0 && waste > for_calls + for_an_update * border * border) continue;
        wastes[step] = static_cast<float>(waste);
        widths_[step] += widths_[child];
        front_of_[child] = step;
      }
    }
    for (Row step = count_; step-- > 0;) front_of_[step] = front_of_[front_of_[step]];
    link_children();
  }

  /// A small front stays in one bundle with its children until that would take too much memory.
  void form_units(Pool pool) {
    const auto loads = pool.take<Index>(count_);
    const Index room = 2 * square(outline_.tile);
    for (Row front = 0; front < count_; ++front) {
      if (front_of_[front] != front) continue;
      Index with_children = factor_size_of(widths_[front], border(front), outline_.is_symmetric());
      Index alone = with_children;
      for_each_child(front, [&](Row child) {
        with_children += unit_of_[child] == none ? loads[child] : square(border(child));
        alone += square(border(child));
      });
      const bool is_large = widths_[front] + border(front) > outline_.tile;
      loads[front] = with_children;
      if (!is_large && with_children <= room) continue;
      bundle_children(front, loads, room);
      loads[front] = alone;
      if (is_large || alone > 2 * room) unit_of_[front] = add_unit(true);
    }
    bundle_children(count_, loads, room);
    for (Row front = count_; front-- > 0;) {
      if (front_of_[front] != front) continue;
      if (unit_of_[front] == none) unit_of_[front] = unit_of_[parent(front)];
      ++outline_.units[unit_of_[front]].fronts;
    }
  }

  /// Numbers the fronts unit by unit, and the positions front by front.
  void lay_out(FrontTables<Front, Row> tables, Pool pool) {
    const auto numbers = pool.take<Row>(count_);
    const auto cursors = pool.take<Row>(count_ + 1, 0);
    const auto by_number = pool.take<Row>(count_);
    std::vector<Row> next_in_unit;
    Row fronts = 0;
    for (const Unit& unit : outline_.units)
      next_in_unit.push_back(std::exchange(fronts, fronts + unit.fronts));
    for (Row front = 0; front < count_; ++front) {
      if (front_of_[front] == front)
        by_number[numbers[front] = next_in_unit[unit_of_[front]]++] = front;
    }
    Row position = 0;
    for (Row number = 0; number < fronts; ++number) {
      const Row front = by_number[number];
      const bool is_root = parent(front) == count_ || unit_of_[parent(front)] != unit_of_[front];
      tables.fronts[number] = {position, widths_[front], border(front), 0, 0, 0, 0, is_root};
      tables.parents[number] = parent(front) == count_ ? none : numbers[parent(front)];
      if (is_root && parent(front) != count_)
        outline_.units[unit_of_[front]].parent = unit_of_[parent(front)];
      position += widths_[front];
    }
    for (Row step = 0; step < count_; ++step) ++cursors[numbers[front_of_[step]] + 1];
    std::partial_sum(cursors.begin(), cursors.end(), cursors.begin());
    for (Row step = 0; step < count_; ++step)
      tables.nodes[cursors[numbers[front_of_[step]]]++] = tree_.nodes[step];
    position = 0;
    for (const Row node : std::span(tables.nodes, count_))
      tables.first_positions[node] = std::exchange(position, position + graph_.weight_of(node));
  }

 private:
  Row border(Row front) const { return tree_.borders[front]; }
  /// The roots are the children of `count_`.
  Row parent(Row front) const {
    return tree_.parents[front] == none ? count_ : front_of_[tree_.parents[front]];
  }

  void link_children() {
    std::ranges::fill(first_children_, none);
    for (Row front = count_; front-- > 0;) {
      if (front_of_[front] == front)
        siblings_[front] = std::exchange(first_children_[parent(front)], front);
    }
  }
  template <class Visit>
  void for_each_child(Row front, const Visit& visit) const {
    for (Row child = first_children_[front]; child != none; child = siblings_[child]) visit(child);
  }

  Row add_unit(bool is_tiled) {
    outline_.units.push_back({.is_tiled = is_tiled ? 1 : 0});
    return static_cast<Row>(outline_.units.size() - 1);
  }

  /// Packs the children that are in no unit yet into bundles.
  void bundle_children(Row front, std::span<const Index> loads, Index room) {
    Row bundle = none;
    Index load = 0;
    for_each_child(front, [&](Row child) {
      if (unit_of_[child] != none) return;
      const Index more = loads[child] + square(border(child));
      if (bundle == none || load + more > room) {
        bundle = add_unit(false);
        load = 0;
      }
      load += more;
      unit_of_[child] = bundle;
    });
  }

  const NodeGraph& graph_;
  EliminationTree<const Row> tree_;
  Outline& outline_;
  Row count_;
  std::span<Row> front_of_;
  std::span<Row> widths_;
  std::span<Row> first_children_;
  std::span<Row> siblings_;
  std::span<Row> unit_of_;
};

/// Gives the updates their places. Fronts of even and of odd depth use opposite ends of the stack,
/// so a front's update never lies above those of its children, which are freed first.
void stack_updates(Unit& unit, std::span<Front> fronts, const Row* parents, Row first, Pool pool) {
  const auto ends = pool.take<std::uint8_t>(unit.fronts);
  const auto of_children = pool.take<Index>(unit.fronts, 0);
  for (Row n = unit.fronts; n-- > 0;)
    ends[n] = fronts[n].is_root ? 1 : 1 - ends[parents[n] - first];
  std::array<Index, 2> heights{};
  for (Row n = 0; n < unit.fronts; ++n) {
    Front& front = fronts[n];
    const Index size = square(front.border);
    if (front.is_root) {
      front.update_at = static_cast<Row>(std::exchange(unit.update_size, unit.update_size + size));
    } else {
      const Index height = heights[ends[n]] += size;
      front.update_at = static_cast<Row>(ends[n] == 0 ? height - size : -height);
      of_children[parents[n] - first] += size;
      fronts[parents[n] - first].descendants += front.descendants + 1;
    }
    unit.stack_size = std::max(unit.stack_size, heights[0] + heights[1]);
    heights[1 - ends[n]] -= of_children[n];
  }
}

void measure_unit(Unit& unit, std::span<Front> fronts, const Outline& outline) {
  unit.first = fronts[0].first;
  for (Front& front : fronts) {
    front.border_at = unit.border_rows;
    front.factor_at = static_cast<Row>(unit.factor_size);
    unit.width += front.width;
    unit.border_rows += front.border;
    unit.largest = std::max(unit.largest, front.width + front.border);
    unit.factor_size += factor_size_of(front.width, front.border, outline.is_symmetric());
    unit.panel_size = std::max(unit.panel_size, Index{front.width} * front.border);
    unit.flops += outline.flop_factor() * flops_of(front.width, front.border);
  }
}

/// `starts_node` says which positions are the first of their node. No tile divides a node.
void cut_unit(Unit& unit, Row border, std::span<const bool> starts_node, Outline& outline) {
  std::vector<Stretch>& stretches = outline.stretches;
  unit.first_stretch = static_cast<Row>(stretches.size());
  const Index tiles = unit.is_tiled ? divide_up(unit.width, outline.tile) : 1;
  Row begin = 0;
  for (Index n = 1; n <= tiles; ++n) {
    auto end = static_cast<Row>(n * unit.width / tiles);
    while (end < unit.width && !starts_node[unit.first + end]) ++end;
    if (end > begin)
      stretches.push_back({begin, end - begin, unit.first + begin, unit.first + end - 1});
    begin = end;
  }
  unit.pivot_stretches = static_cast<Row>(stretches.size()) - unit.first_stretch;
  unit.border_stretches = static_cast<Row>(divide_up(border, outline.tile));
  for (Index n = 0; n < unit.border_stretches; ++n) {
    const auto start = [&](Index at) {
      return static_cast<Row>(at * border / unit.border_stretches);
    };
    stretches.push_back({start(n), start(n + 1) - start(n), INT32_MAX, none});
  }
}

void note_positions(Stretch& stretch, std::span<const Row> positions, int shift) {
  stretch.lowest = std::min(stretch.lowest, positions.front());
  stretch.highest = std::max(stretch.highest, positions.back());
  for (const Row position : positions) stretch.segments |= Segments{1} << (position >> shift);
}

void complete_stretches(const Unit& unit, const Structure& structure, Outline& outline) {
  Stretch* stretch = &outline.stretches[unit.first_stretch];
  const int shift = outline.segment_shift;
  for (Row n = 0; n < unit.pivot_stretches; ++n, ++stretch) {
    for (Row segment = stretch->lowest >> shift; segment <= stretch->highest >> shift; ++segment)
      stretch->segments |= Segments{1} << segment;
  }
  for (Row n = 0; n < unit.border_stretches; ++n, ++stretch) {
    structure.for_each_root(unit.fronts, unit.fronts, [&](const Front& root) {
      const std::span<const Row> border = structure.border_of(root);
      note_positions(*stretch,
                     unit.is_tiled ? border.subspan(stretch->offset, stretch->count) : border,
                     shift);
    });
  }
}

}  // namespace

void form_fronts(const NodeGraph& graph, EliminationTree<const Row> tree,
                 FrontTables<Front, Row> tables, Outline& outline, Pool pool) {
  const auto starts_node = pool.take<bool>(outline.order, false);
  FrontFormer former(graph, tree, outline, pool);
  former.amalgamate(pool);
  former.form_units(pool);
  former.lay_out(tables, pool);
  for (Row node = 0; node < graph.nodes; ++node) starts_node[tables.first_positions[node]] = true;
  Row first = 0;
  Row pieces = 0;
  for (Unit& unit : outline.units) {
    const std::span fronts(tables.fronts + first, unit.fronts);
    measure_unit(unit, fronts, outline);
    stack_updates(unit, fronts, tables.parents + first, first, pool);
    cut_unit(unit, fronts.back().border, starts_node, outline);
    unit.first_piece = std::exchange(pieces, pieces + unit.pivot_stretches);
    first += unit.fronts;
    if (unit.parent != none) unit.target = tables.fronts[tables.parents[first - 1]].first;
  }
}

void list_borders(const NodeGraph& graph, FrontTables<const Front, const Row> tables,
                  Views<Row> structures, Outline& outline, Pool pool) {
  struct Listed {
    const Row* border;
    Row first_child;
    Row sibling;
  };
  Index count = 0;
  for (const Unit& unit : outline.units) count += unit.fronts;
  const auto listed = pool.take<Listed>(count, {nullptr, none, none});
  const auto last_seen_in = pool.take<Row>(outline.order, none);
  const Row* node = tables.nodes;
  Row number = 0;
  for (Index n = 0; n < structures.size(); ++n) {
    const Unit& unit = outline.units[n];
    auto* fronts = reinterpret_cast<Front*>(structures[n].data);
    Row* end = reinterpret_cast<Row*>(std::copy_n(tables.fronts + number, unit.fronts, fronts));
    for (const Front& front : std::span(fronts, unit.fronts)) {
      Row* const border = end;
      const auto add = [&](Row position, Row length) {
        if (position < front.first + front.width) return;
        if (std::exchange(last_seen_in[position], number) == number) return;
        for (Row k = 0; k < length; ++k) last_seen_in[*end++ = position + k] = number;
      };
      for (Row child = listed[number].first_child; child != none; child = listed[child].sibling) {
        for (Row k = 0; k < tables.fronts[child].border; ++k) add(listed[child].border[k], 1);
      }
      for (Row width = 0; width < front.width; width += graph.weight_of(*node++)) {
        for (const Row other : graph.neighbours_of(*node))
          add(tables.first_positions[other], graph.weight_of(other));
      }
      if (end - border != front.border) throw std::logic_error("a border has another length");
      std::sort(border, end);
      listed[number].border = border;
      if (const Row parent = tables.parents[number]; parent != none)
        listed[number].sibling = std::exchange(listed[parent].first_child, number);
      ++number;
    }
    complete_stretches(unit, {structures[n].data, unit.fronts}, outline);
  }
}

}  // namespace outcore::multifrontal
