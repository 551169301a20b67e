/// The graph that is ordered. Its *nodes* are rows that must be eliminated together, as a pair of
/// the matching must, or that may as well be, as the unknowns of one point of a mesh.
#pragma once

#include "workloads/multifrontal/analysis/matching.h"
#include "workloads/multifrontal/plugin/library.h"

namespace outcore::multifrontal {

struct NodeGraph : LibraryGraph {
  /// One block holds these three lists, each of `order` + 1 words.
  static constexpr Index table_words(Index order) { return 3 * (order + 1); }

  NodeGraph(Index order, Row node_count, const Row* tables, const Row* edges)
      : LibraryGraph{node_count, tables, edges},
        member_starts(tables + order + 1),
        members(tables + 2 * (order + 1)) {}

  std::span<const Row> neighbours_of(Row node) const {
    return {neighbours + starts[node], neighbours + starts[node + 1]};
  }
  std::span<const Row> members_of(Row node) const {
    return {members + member_starts[node], members + member_starts[node + 1]};
  }
  Row weight_of(Row node) const { return member_starts[node + 1] - member_starts[node]; }

  const Row* member_starts;
  const Row* members;
};

struct NodeCounts {
  Row nodes = 0;
  Index edges = 0;  ///< Each counts at both its ends.
};

inline bool has_mirrored_edges(const Survey& survey, const Matching& matching) {
  return survey.has_symmetric_pattern && !matching.moves_columns;
}

constexpr Index connecting_bytes(Index order) { return 12 * order; }

/// Fills the two blocks of a `NodeGraph`. `edges` has room for A's entries, or unless
/// `has_mirrored_edges` for twice as many.
NodeCounts connect(const Pattern& a, const Survey& survey, const Matching& matching,
                   const Row* partners, Row* tables, Row* edges, Pool pool);

}  // namespace outcore::multifrontal
