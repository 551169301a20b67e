/// Greedy aggregation (Vaněk, Mandel and Brezina, Computing 56, 1996). A *node* is a few
/// consecutive unknowns, and an *aggregate* is a set of strongly linked nodes that becomes one node
/// of the next level.
#pragma once

#include "workloads/sparse/multigrid/slabs.h"

namespace outcore::sparse {

struct Node {
  static constexpr std::int32_t unplaced = -1;
  static constexpr std::int32_t left_out = -2;

  /// The number of its aggregate. While it is to join that of node n, this is `left_out` − 1 − n.
  std::int32_t aggregate;
  std::uint32_t largest_link;  ///< The upper half of a double.
};

struct Aggregates {
  Index node_size;
  Index count;
  Matrix<Node> nodes;  ///< One block.
};

/// Whether a row's diagonal so outweighs the rest that smoothing alone finds its unknown, as at a
/// boundary. The coarser levels leave it out.
bool is_pinned(const SlabView& slab, Index row);

/// The slabs of `a` hold whole nodes. A link is strong if it is at least `strong_share` of the
/// largest link of each of its nodes.
Aggregates aggregate(const SetupContext& context, const SlabMatrix& a, Index node_size,
                     double strong_share);

}  // namespace outcore::sparse
