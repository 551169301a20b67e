#include "workloads/multifrontal/analysis/elimination_tree.h"

#include <numeric>
#include <utility>

namespace outcore::multifrontal {
namespace {

void find_parents(const NodeGraph& graph, EliminationTree<Row> tree, std::span<const Row> step_of,
                  Pool pool) {
  const auto ancestors = pool.take<Row>(graph.nodes, none);
  for (Row step = 0; step < graph.nodes; ++step) {
    tree.parents[step] = none;
    for (const Row neighbour : graph.neighbours_of(tree.nodes[step])) {
      for (Row below = step_of[neighbour]; below != none && below < step;) {
        const Row next = std::exchange(ancestors[below], step);
        if (next == none) tree.parents[below] = step;
        below = next;
      }
    }
  }
}

/// Renumbers the steps, and sets the first descendant of each.
void take_postorder(Row count, EliminationTree<Row> tree, std::span<Row> firsts, Pool pool) {
  const auto sizes = pool.take<Row>(count, 1);
  for (Row step = 0; step < count; ++step) {
    if (tree.parents[step] != none) sizes[tree.parents[step]] += sizes[step];
  }
  // Each subtree takes the last places that are still free in that of its parent.
  const auto places = pool.take<Row>(count);
  const auto free_ends = pool.take<Row>(count);
  const auto nodes = pool.take<Row>(count);
  const auto parents = pool.take<Row>(count);
  Row end_of_roots = count;
  for (Row step = count; step-- > 0;) {
    const Row parent = tree.parents[step];
    Row& end = parent == none ? end_of_roots : free_ends[parent];
    const Row place = free_ends[step] = places[step] = end - 1;
    firsts[place] = end -= sizes[step];
    nodes[place] = tree.nodes[step];
    parents[place] = parent == none ? none : places[parent];
  }
  std::ranges::copy(nodes, tree.nodes);
  std::ranges::copy(parents, tree.parents);
}

/// The columns in which a node has entries form a subtree. Its weight is added at that subtree's
/// leaves, and taken away where their paths meet and above its root.
void count_borders(const NodeGraph& graph, EliminationTree<Row> tree, std::span<const Row> step_of,
                   std::span<const Row> firsts, Pool pool) {
  const auto latest_firsts = pool.take<Row>(graph.nodes, none);
  const auto last_leaves = pool.take<Row>(graph.nodes, none);
  const auto sets = pool.take<Row>(graph.nodes);
  std::iota(sets.begin(), sets.end(), 0);
  const auto find_set = [&](Row step) {
    while (sets[step] != step) step = sets[step] = sets[sets[step]];
    return step;
  };
  Row* counts = tree.borders;
  std::fill_n(counts, graph.nodes, 0);
  for (Row step = 0; step < graph.nodes; ++step) {
    const Row own = graph.weight_of(tree.nodes[step]);
    if (firsts[step] == step) counts[step] += own;
    for (const Row neighbour : graph.neighbours_of(tree.nodes[step])) {
      const Row above = step_of[neighbour];
      if (above < step || firsts[step] <= latest_firsts[above]) continue;
      latest_firsts[above] = firsts[step];
      counts[step] += graph.weight_of(neighbour);
      const Row last = std::exchange(last_leaves[above], step);
      if (last != none) counts[find_set(last)] -= graph.weight_of(neighbour);
    }
    if (tree.parents[step] == none) continue;
    counts[sets[step] = tree.parents[step]] -= own;
  }
  for (Row step = 0; step < graph.nodes; ++step) {
    if (tree.parents[step] != none) counts[tree.parents[step]] += counts[step];
    counts[step] -= graph.weight_of(tree.nodes[step]);
  }
}

}  // namespace

Fill grow_tree(const NodeGraph& graph, EliminationTree<Row> tree, Pool pool) {
  const auto step_of = pool.take<Row>(graph.nodes);
  const auto firsts = pool.take<Row>(graph.nodes);
  const auto number_steps = [&] {
    for (Row step = 0; step < graph.nodes; ++step) step_of[tree.nodes[step]] = step;
  };
  number_steps();
  find_parents(graph, tree, step_of, pool);
  take_postorder(graph.nodes, tree, firsts, pool);
  number_steps();
  count_borders(graph, tree, step_of, firsts, pool);
  Fill fill;
  for (Row step = 0; step < graph.nodes; ++step) {
    const Index width = graph.weight_of(tree.nodes[step]);
    const Index border = tree.borders[step];
    fill.entries += width * border + width * (width + 1) / 2;
    fill.flops += flops_of(static_cast<double>(width), static_cast<double>(border));
    fill.largest_front = std::max(fill.largest_front, width + border);
  }
  return fill;
}

}  // namespace outcore::multifrontal
