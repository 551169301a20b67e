#include "workloads/multifrontal/analysis/dissection.h"

#include <array>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>

#include "machine/plugin.h"

namespace outcore::multifrontal {
namespace {

constexpr Row deepest_level = 24;
/// What METIS takes for a graph of any size.
constexpr Index bytes_per_part = 64 * kib;

/// A part of at most so many nodes is left whole.
constexpr Index leaf_nodes(Index nodes) { return std::max<Index>(400, nodes / 200); }
constexpr Index most_parts(Index nodes) { return nodes / leaf_nodes(nodes) + 1; }
constexpr Index metis_bytes(Index nodes, Index edges) { return 120 * nodes + 28 * edges; }

/// Nodes that only separators join to the others, as a range of `Dissection::nodes_`.
struct Part {
  Row begin = 0;
  Row end = 0;
  Index edges = 0;  ///< An upper bound.

  Row size() const { return end - begin; }
  Index weight() const { return metis_bytes(size(), edges) + bytes_per_part; }
};

/// Lower is better: the separator's weight, with a penalty for uneven halves.
double cost_of_cut(double left, double separator, double right) {
  if (left == 0 || right == 0) return std::numeric_limits<double>::infinity();
  return separator * (left + right) * (left + right) / (left * right);
}

/// Sets each node's distance from `start`, or `none`. Returns the nodes that it reaches, in turn.
std::span<Row> search_from(const LibraryGraph& graph, Row start, std::span<Row> distances,
                           std::span<Row> queue) {
  std::ranges::fill(distances, none);
  distances[queue[0] = start] = 0;
  std::size_t reached = 1;
  for (std::size_t next = 0; next < reached; ++next) {
    const Row node = queue[next];
    for (Row n = graph.starts[node]; n < graph.starts[node + 1]; ++n) {
      const Row other = graph.neighbours[n];
      if (distances[other] == none) distances[queue[reached++] = other] = distances[node] + 1;
    }
  }
  return queue.first(reached);
}

/// Replaces a cut by the nodes at one distance from a remote node, if those make a better one
/// (George and Liu, SIAM J. Numer. Anal. 15, 1978). On a regular grid they form a diagonal plane,
/// which is smaller than any that METIS finds.
void try_level_sets(const LibraryGraph& graph, std::span<const Row> weights, std::span<Row> sides,
                    Pool pool) {
  constexpr int searches = 3;
  std::array<double, 3> given{};
  for (Row node = 0; node < graph.nodes; ++node) given[sides[node]] += weights[node];
  const double total = given[0] + given[1] + given[2];
  double least = cost_of_cut(given[0], given[OrderingLibrary::in_separator], given[1]);
  const auto distances = pool.take<Row>(graph.nodes);
  const auto queue = pool.take<Row>(graph.nodes);
  for (Row search = 0, start = 0; search < searches; ++search) {
    const std::span<const Row> reached = search_from(graph, start, distances, queue);
    start = reached.back();
    Row best = none;
    double nearer = 0;
    for (auto node = reached.begin(); node != reached.end();) {
      const Row distance = distances[*node];
      double level = 0;
      for (; node != reached.end() && distances[*node] == distance; ++node) level += weights[*node];
      const double cost = cost_of_cut(nearer, level, total - nearer - level);
      if (cost < least) std::tie(least, best) = std::pair(cost, distance);
      nearer += level;
    }
    if (best == none) continue;
    std::ranges::transform(distances, sides.begin(), [&](Row distance) {
      if (distance == best) return OrderingLibrary::in_separator;
      return distance != none && distance < best ? 0 : 1;
    });
  }
}

class Dissection {
 public:
  /// Sets the level of each node's separator, from 1 at the top, or else 0.
  Dissection(const NodeGraph& graph, Row* levels, Pool& pool)
      : graph_(graph),
        levels_(levels, graph.nodes),
        nodes_(pool.take<Row>(graph.nodes)),
        local_(pool.take<Row>(graph.nodes)) {
    std::ranges::fill(levels_, 0);
    std::iota(nodes_.begin(), nodes_.end(), 0);
  }

  /// Returns the two halves, or nothing if the memory is too small.
  std::optional<std::array<Part, 2>> split(const Part& part, Row level, Pool pool) const {
    const std::span<Row> nodes = nodes_.subspan(part.begin, part.size());
    const auto starts = pool.take<Row>(part.size() + 1, 0);
    const auto weights = pool.take<Row>(part.size());
    const auto sides = pool.take<Row>(part.size());
    const auto neighbours = pool.take<Row>(part.edges);
    for (Row n = 0; n < part.size(); ++n) local_[nodes[n]] = n;
    Row edges = 0;
    for (Row n = 0; n < part.size(); ++n) {
      for (const Row other : graph_.neighbours_of(nodes[n])) {
        if (levels_[other] == 0) neighbours[edges++] = local_[other];
      }
      starts[n + 1] = edges;
      weights[n] = graph_.weight_of(nodes[n]);
    }
    if (edges == 0) return std::array<Part, 2>{};
    const LibraryGraph own{part.size(), starts.data(), neighbours.data()};
    if (!ordering_library().separate(own, weights.data(), sides.data(), pool.rest()))
      return std::nullopt;
    try_level_sets(own, weights, sides, pool);
    const auto lefts = static_cast<Row>(std::ranges::count(sides, 0));
    if (lefts == 0 || std::ranges::count(sides, 1) == 0) return std::array<Part, 2>{};
    std::array halves{Part{part.begin, part.begin}, Part{part.begin + lefts, part.begin + lefts}};
    const std::span<Row> before = weights;
    std::ranges::copy(nodes, before.begin());
    for (Row n = 0; n < part.size(); ++n) {
      if (sides[n] == OrderingLibrary::in_separator) {
        levels_[before[n]] = level;
      } else {
        nodes_[halves[sides[n]].end++] = before[n];
        halves[sides[n]].edges += starts[n + 1] - starts[n];
      }
    }
    return halves;
  }

  /// The leaves come first and the top separator last, and no set is empty.
  void turn_levels_into_sets() const {
    std::array<Row, deepest_level + 1> sets{};
    for (const Row level : levels_) sets[level] = 1;
    std::exclusive_scan(sets.rbegin(), sets.rend() - 1, sets.rbegin(), std::exchange(sets[0], 0));
    for (Row& level : levels_) level = sets[level];
  }

 private:
  const NodeGraph& graph_;
  std::span<Row> levels_;
  std::span<Row> nodes_;
  std::span<Row> local_;
};

}  // namespace

const OrderingLibrary& ordering_library() {
  static const auto& library = load_plugin<const OrderingLibrary>(
      "liboutcore_ordering.so", "outcore_ordering_library",
      "cannot load the ordering plug-in, which needs METIS and CAMD");
  return library;
}

Index dissection_bytes(const NodeCounts& counts) {
  return 28 * Index{counts.nodes} + 4 * counts.edges + 128 * most_parts(counts.nodes);
}

Index separator_bytes(const NodeCounts& counts) {
  return metis_bytes(counts.nodes, counts.edges) + bytes_per_part * most_parts(counts.nodes);
}

bool dissect(const Runtime& runtime, Workers& workers, const NodeGraph& graph, Row* sets,
             Pool pool) {
  const Dissection dissection(graph, sets, pool);
  const auto own_bytes = [](const Part& part) {
    return 20 * Index{part.size()} + 4 * part.edges + 112;
  };
  std::vector<Part> parts{{0, graph.nodes, graph.starts[graph.nodes]}};
  for (Row level = 1; level <= deepest_level; ++level) {
    std::erase_if(parts, [&](const Part& part) { return part.size() <= leaf_nodes(graph.nodes); });
    std::ranges::stable_sort(parts, std::greater(), &Part::size);
    // Each part has memory of its own, so the outcome does not depend on the number of threads.
    auto spare = static_cast<double>(pool.rest().size());
    double weight = 0;
    for (const Part& part : parts) {
      spare -= static_cast<double>(own_bytes(part) + 16);
      weight += static_cast<double>(part.weight());
    }
    Pool shares = pool;
    std::vector<Pool> pools;
    for (const Part& part : parts) {
      const auto share = static_cast<Index>(spare * static_cast<double>(part.weight()) / weight);
      pools.emplace_back(shares.take<std::byte>(own_bytes(part) + share));
    }
    std::vector<std::optional<std::array<Part, 2>>> halves(parts.size());
    workers.parallel_for(std::ssize(parts), [&](Index n) {
      runtime.check_stop();
      halves[n] = dissection.split(parts[n], level, pools[n]);
    });
    parts.clear();
    for (const auto& pair : halves) {
      if (!pair) return false;
      parts.insert(parts.end(), pair->begin(), pair->end());
    }
  }
  dissection.turn_levels_into_sets();
  return true;
}

}  // namespace outcore::multifrontal
