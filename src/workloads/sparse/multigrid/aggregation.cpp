#include "workloads/sparse/multigrid/aggregation.h"

#include <cmath>

#include "support/division.h"
#include "workloads/sparse/multigrid/row_sum.h"

namespace outcore::sparse {
namespace {

/// Has an entry for each pair of different nodes: the sum of the magnitudes that link them. Pinned
/// rows do not count.
SlabMatrix links_of_nodes(const SetupContext& context, const SlabMatrix& a, Index node_size) {
  const Index nodes = divide_up(a.size.rows, node_size);
  const auto longest_in = [&](Index slab) { return node_size * a.slabs[slab].summary.longest_row; };
  const auto inputs = [&](Index slab) {
    return SlabInputs{.own = {a.slabs[slab].block},
                      .weight = static_cast<double>(a.slabs[slab].summary.entries),
                      .workspace_bytes = RowSum::bytes_for(longest_in(slab))};
  };
  const auto fill = [&](const SlabViews& views, SlabWriter& writer) {
    const SlabView slab(views.own[0]);
    RowSum sum(longest_in(slab.first / a.height), views.workspace);
    for (Index node = 0; node < writer.rows(); ++node) {
      for (Index row = node * node_size; row < std::min((node + 1) * node_size, slab.rows); ++row) {
        if (is_pinned(slab, row)) continue;
        slab.for_each_in(row, [&](std::uint32_t col, double value) {
          const std::uint32_t other = col / static_cast<std::uint32_t>(node_size);
          if (other != writer.first() + node) sum.add(other, std::abs(value));
        });
      }
      writer.go_to(node);
      sum.flush(writer, true);
    }
  };
  return make_slabs(context, {"link nodes", {nodes, nodes}, a.height / node_size, inputs, fill});
}

/// The passes over one slab of links, in their order.
class Aggregator {
 public:
  Aggregator(const SlabView& links, Node* nodes, double strong_share)
      : links_(links), nodes_(nodes), strong_share_(strong_share) {}

  void measure(Index& /*count*/) const {
    for (Index row = 0; row < links_.rows; ++row) {
      double largest = 0;
      for_each_link(row, [&](std::uint32_t, double size) { largest = std::max(largest, size); });
      nodes_[links_.first + row] = {
          is_pinned(links_, row) ? Node::left_out : Node::unplaced,
          static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(largest) >> 32U)};
    }
  }

  /// A node forms an aggregate with its strong neighbours, if none of them is in one yet.
  void found_aggregates(Index& count) const {
    for (Index row = 0; row < links_.rows; ++row) {
      if (nodes_[links_.first + row].aggregate != Node::unplaced) continue;
      bool has_neighbours = false;
      bool are_free = true;
      for_each_strong_link(row, [&](std::uint32_t other, double) {
        has_neighbours = true;
        are_free = are_free && nodes_[other].aggregate == Node::unplaced;
      });
      if (!has_neighbours || !are_free) continue;
      const auto number = static_cast<std::int32_t>(count++);
      nodes_[links_.first + row].aggregate = number;
      for_each_strong_link(row,
                           [&](std::uint32_t other, double) { nodes_[other].aggregate = number; });
    }
  }

  /// Any other node follows its strongest neighbour in an aggregate. A node with no strong link, as
  /// in a soft material beside a stiff one, follows its strongest neighbour of all. But one that
  /// only pinned nodes hold stays out, as it would pin the aggregate that it joined.
  void attach_the_rest(Index& /*count*/) const {
    for (Index row = 0; row < links_.rows; ++row) {
      std::int32_t& aggregate = nodes_[links_.first + row].aggregate;
      if (aggregate != Node::unplaced) continue;
      double strongest = 0;
      const auto consider = [&](std::uint32_t other, double size) {
        if (size <= strongest) return;
        strongest = size;
        aggregate = Node::left_out - 1 - static_cast<std::int32_t>(other);
      };
      for_each_strong_link(row, [&](std::uint32_t other, double size) {
        if (nodes_[other].aggregate >= 0) consider(other, size);
      });
      if (strongest > 0) continue;
      const double least = strong_share_ * widened(nodes_[links_.first + row].largest_link);
      for_each_link(row, [&](std::uint32_t other, double size) {
        if (nodes_[other].aggregate != Node::left_out && size >= least) consider(other, size);
      });
    }
  }

 private:
  static double widened(std::uint64_t upper_half) {
    return std::bit_cast<double>(upper_half << 32U);
  }

  template <class Visit>
  void for_each_link(Index row, const Visit& visit) const {
    links_.for_each_in(row, [&](std::uint32_t other, double value) {
      if (other != links_.first + row) visit(other, std::abs(value));
    });
  }

  template <class Visit>
  void for_each_strong_link(Index row, const Visit& visit) const {
    const std::uint32_t own = nodes_[links_.first + row].largest_link;
    for_each_link(row, [&](std::uint32_t other, double size) {
      const double largest = widened(std::max(own, nodes_[other].largest_link));
      if (nodes_[other].aggregate != Node::left_out && size >= strong_share_ * largest)
        visit(other, size);
    });
  }

  const SlabView& links_;
  Node* nodes_;
  double strong_share_;
};

/// Gives each node that follows another the aggregate of that one.
void settle(View<Node> nodes) {
  // Only the links of an unsymmetric matrix can lead in a circle.
  constexpr int most_steps = 64;
  for (Node& node : std::span(nodes.data, nodes.rows)) {
    std::int32_t found = node.aggregate;
    for (int step = 0; found < Node::left_out && step < most_steps; ++step)
      found = nodes.data[Node::left_out - 1 - found].aggregate;
    node.aggregate = found >= 0 ? found : Node::left_out;
  }
}

}  // namespace

bool is_pinned(const SlabView& slab, Index row) {
  constexpr double dominance = 5;
  double diagonal = 0;
  double others = 0;
  slab.for_each_in(row, [&](std::uint32_t col, double value) {
    diagonal += col == slab.first + row ? value : 0;
    others += col == slab.first + row ? 0 : std::abs(value);
  });
  return others == 0 || dominance * others < diagonal;
}

Aggregates aggregate(const SetupContext& context, const SlabMatrix& a, Index node_size,
                     double strong_share) {
  const SlabMatrix links = node_size == 1 ? a : links_of_nodes(context, a, node_size);
  const Extent all{links.size.rows, 1};
  Aggregates found{node_size, 0, context.runtime.matrix<Node>(all, all)};
  const Matrix<Index> count = context.runtime.matrix<Index>({1, 1}, {1, 1});
  context.run([&](Graph& graph) {
    for (const auto pass :
         {&Aggregator::measure, &Aggregator::found_aggregates, &Aggregator::attach_the_rest}) {
      for (Index slab = 0; slab < links.count(); ++slab) {
        graph
            .task("aggregate", update(found.nodes(0, 0)), update(count(0, 0)),
                  read(links.slabs[slab].block))
            .touches(30 * static_cast<double>(links.slabs[slab].summary.entries))
            .near(links.position_of(slab))
            .cpu([=](View<Node> nodes, View<Index> so_far, View<const std::byte> block) {
              const SlabView view(block);
              (Aggregator(view, nodes.data, strong_share).*pass)(*so_far.data);
            });
      }
    }
    graph.task("settle", update(found.nodes(0, 0))).cpu(settle);
    graph.fetch(count(0, 0), &found.count);
  });
  return found;
}

}  // namespace outcore::sparse
