/// From an elimination tree to fronts, units and positions. See `outline.h`.
#pragma once

#include "workloads/multifrontal/analysis/elimination_tree.h"

namespace outcore::multifrontal {

/// What `form_fronts` leaves for `list_borders`. Each list has room for as many items as there are
/// nodes.
template <class FrontRecord, class Element>
struct FrontTables {
  static constexpr Index words(Index nodes) { return 3 * nodes; }

  FrontTables(FrontRecord* records, Element* block, Index count)
      : fronts(records), parents(block), nodes(block + count), first_positions(block + 2 * count) {}

  FrontRecord* fronts;       ///< Those of all units in turn.
  Element* parents;          ///< By front.
  Element* nodes;            ///< In the order of their positions.
  Element* first_positions;  ///< By node.
};

constexpr Index forming_bytes(Index nodes) { return 48 * nodes; }

/// Sets the units and their stretches, but for the positions in the borders. The outline has its
/// order, form and tile.
void form_fronts(const NodeGraph& graph, EliminationTree<const Row> tree,
                 FrontTables<Front, Row> tables, Outline& outline, Pool pool);

constexpr Index listing_bytes(Index order, Index fronts) { return 4 * order + 24 * fronts; }

/// Fills each unit's structure, and completes the stretches.
void list_borders(const NodeGraph& graph, FrontTables<const Front, const Row> tables,
                  Views<Row> structures, Outline& outline, Pool pool);

}  // namespace outcore::multifrontal
