#include "workloads/multifrontal/analysis/node_graph.h"

#include <numeric>
#include <utility>

namespace outcore::multifrontal {
namespace {

/// A tile is cut between nodes, so they stay small.
constexpr Row most_twins = 6;

/// Returns the number of nodes. `pairs` may be null.
Row group_rows(const Pattern& a, const Row* pairs, bool joins_twins, std::span<Row> node_of,
               Row* member_starts, Row* members) {
  const auto is_single = [&](Row i) { return pairs == nullptr || pairs[i] == i; };
  const auto is_twin_of_last = [&](Row i) {
    const Row* start = a.columns + a.starts[i];
    return joins_twins && i < a.order && is_single(i) &&
           std::equal(a.columns + a.starts[i - 1], start, start, a.columns + a.starts[i + 1]);
  };
  Row nodes = 0;
  Row listed = 0;
  for (Row i = 0; i < a.order; ++i) {
    if (node_of[i] != none) continue;
    member_starts[nodes] = listed;
    node_of[members[listed++] = i] = nodes;
    if (!is_single(i)) node_of[members[listed++] = pairs[i]] = nodes;
    for (Row j = i + 1; is_single(i) && j < i + most_twins && is_twin_of_last(j); ++j)
      node_of[members[listed++] = j] = nodes;
    ++nodes;
  }
  member_starts[nodes] = listed;
  return nodes;
}

}  // namespace

NodeCounts connect(const Pattern& a, const Survey& survey, const Matching& matching,
                   const Row* partners, Row* tables, Row* edges, Pool pool) {
  const bool is_mirrored = has_mirrored_edges(survey, matching);
  const auto node_of = pool.take<Row>(a.order, none);
  const Row nodes = group_rows(a, survey.form() == Form::lu ? nullptr : partners, is_mirrored,
                               node_of, tables + a.order + 1, tables + 2 * (a.order + 1));
  const auto for_each_edge = [&](const auto& visit) {
    for (Row i = 0; i < a.order; ++i) {
      const Row from = node_of[i];
      for (Index n = a.starts[i]; n < a.starts[i + 1]; ++n) {
        const Row to = node_of[matching.moves_columns ? partners[a.columns[n]] : a.columns[n]];
        if (to == from) continue;
        visit(from, to);
        if (!is_mirrored) visit(to, from);
      }
    }
  };
  Row* starts = tables;
  std::fill_n(starts, nodes + 1, 0);
  for_each_edge([&](Row from, Row) { ++starts[from + 1]; });
  std::partial_sum(starts, starts + nodes + 1, starts);
  const auto ends = pool.take<Row>(nodes);
  std::copy_n(starts, nodes, ends.begin());
  for_each_edge([&](Row from, Row to) { edges[ends[from]++] = to; });

  const auto last_seen_from = pool.take<Row>(nodes, none);
  Row kept = 0;
  for (Row node = 0; node < nodes; ++node) {
    for (Row n = std::exchange(starts[node], kept); n < ends[node]; ++n) {
      if (std::exchange(last_seen_from[edges[n]], node) != node) edges[kept++] = edges[n];
    }
  }
  starts[nodes] = kept;
  return {nodes, kept};
}

}  // namespace outcore::multifrontal
