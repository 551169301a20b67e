/// The elimination tree (Liu, SIAM J. Matrix Anal. Appl. 11, 1990) and the factor's column counts
/// (Gilbert, Ng and Peyton, SIAM J. Matrix Anal. Appl. 15, 1994), for nodes of several rows.
#pragma once

#include "workloads/multifrontal/analysis/node_graph.h"

namespace outcore::multifrontal {

/// The three lists of one block, by *step* of the elimination. The steps are a postorder.
template <class Element>
struct EliminationTree {
  static constexpr Index words(Index nodes) { return 3 * nodes; }

  EliminationTree(Element* block, Index count)
      : nodes(block), parents(block + count), borders(block + 2 * count) {}

  Element* nodes;
  Element* parents;
  Element* borders;  ///< The rows below the node's own in its columns of the factor.
};

/// What Cholesky's factor of a real matrix would take in some order.
struct Fill {
  Index entries = 0;
  double flops = 0;
  Index largest_front = 0;
};

constexpr Index tree_bytes(Index nodes) { return 28 * nodes; }

/// Completes a tree whose `nodes` are in any order of elimination, and rearranges those.
Fill grow_tree(const NodeGraph& graph, EliminationTree<Row> tree, Pool pool);

}  // namespace outcore::multifrontal
