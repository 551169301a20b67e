/// Weak components in one pass, by union–find.
///
/// Most edges of an undirected graph are not looked at, as in Afforest (Sutton, Ben-Nun and Barak,
/// IPDPS 2018): a vertex stops as soon as it has joined the vertex with the most edges. If one of
/// its other neighbours has not joined that too, it will take the edge from its own end.

#include "workloads/sparse/graphs/components.h"

#include <numeric>

#include "runtime/replay.h"
#include "workloads/sparse/graphs/forest.h"

namespace outcore {
namespace sparse {
namespace {

void join_until_with_hub(const Piece& piece, const Edges& edges, Index begin, Index end,
                         Forest forest, Vertex hub) {
  constexpr Index lead = 16;
  const auto first_neighbour = [&](Index row) {
    return edges.indices() + std::min(edges.offsets()[std::min(row, end)], piece.entries - 1);
  };
  for (Index row = begin; row < end; ++row) {
    __builtin_prefetch(first_neighbour(row + 2 * lead));
    forest.prefetch(*first_neighbour(row + lead));
    Vertex root = forest.root_of(static_cast<Vertex>(piece.row + row));
    for (const Vertex other : neighbours(edges, row)) {
      if (root == hub || root == (hub = forest.root_of(hub))) break;
      root = forest.join(root, other);
    }
  }
}

void join_all(const Piece& piece, const Edges& edges, Index begin, Index end, Forest forest) {
  for (Index row = begin; row < end; ++row) {
    auto root = static_cast<Vertex>(piece.row + row);
    for (const Vertex other : neighbours(edges, row)) {
      if (forest.parent_of(other) != root) root = forest.join(root, other);
    }
  }
}

}  // namespace

Matrix<Vertex> find_weak_components(const GraphJob& job, const SparseMatrix& matrix,
                                    const Matrix<Vertex>& degrees) {
  const Vertex hub = job.find_busiest(degrees);
  Matrix<Vertex> parents = job.per_vertex<Vertex>();
  job.run("joining", [&](Graph& graph) {
    graph.task("start", write(parents(0, 0))).cpu([](View<Vertex> to) {
      std::iota(to.data, to.data + to.rows, 0);
    });
    for (const std::span<const Piece> group : job.groups_of(matrix)) {
      const auto join = [&job, group, hub](Workers& workers, Views<const std::byte> blocks,
                                           View<Vertex> to) {
        const Index parts = std::max<Index>(4 * job.runtime.threads() / blocks.size(), 1);
        workers.parallel_for(blocks.size() * parts, [&](Index n) {
          const Piece& piece = group[n / parts];
          if (piece.entries == 0) return;
          const Edges edges(piece, blocks[n / parts].data);
          const Index begin = piece.rows * (n % parts) / parts;
          const Index end = piece.rows * (n % parts + 1) / parts;
          job.is_undirected ? join_until_with_hub(piece, edges, begin, end, Forest(to.data), hub)
                            : join_all(piece, edges, begin, end, Forest(to.data));
        });
      };
      graph.task("join", read(blocks_of(matrix, group)), update(parents(0, 0)))
          .near(matrix.position_of(group[0].strip))
          .parallel(join, job.runtime.threads());
    }
  });
  return parents;
}

void count_components(GraphJob& job, const Matrix<Vertex>& roots) {
  const auto count = [&job](View<Vertex> of, std::span<Vertex> sizes) {
    Index components = 0;
    // A run of vertices in one component is added at once.
    Vertex last = 0;
    Vertex run = 0;
    Vertex largest = 0;
    for (Index vertex = 0; vertex < job.vertices; ++vertex) {
      const Vertex root = of.data[vertex] = of.data[of.data[vertex]];
      if (root == vertex) sizes[root] = 0, ++components;
      if (root != last)
        largest = std::max(largest, sizes[std::exchange(last, root)] += std::exchange(run, 0));
      ++run;
    }
    job.result.components = components;
    job.result.largest_component = components > 0 ? std::max(largest, sizes[last] + run) : 0;
  };
  job.run("joining", [&](Graph& graph) {
    graph.task("name", update(roots(0, 0)), scratch<Vertex>(job.vertices)).for_host().cpu(count);
  });
}

PassCost cost_of_joining(const GraphJob& job) {
  return {.state = 4, .per_entry = job.is_undirected ? 2.0 : 120.0, .per_vertex = 550};
}

}  // namespace sparse

GraphResult components(Runtime& runtime, const Inputs& inputs, const GraphOptions& options) {
  sparse::GraphJob job(runtime, inputs, options, {});
  const auto [matrix, degrees] = job.load(job.direction());
  Matrix<sparse::Vertex> roots = degrees;
  if (!options.run.dry_run) {
    depart_from_old_checkpoints(runtime);
    roots = sparse::find_weak_components(job, matrix, degrees);
    sparse::count_components(job, roots);
  }
  job.note_end(matrix, 1, sparse::cost_of_joining(job));
  job.save("component", roots, true);
  return job.result;
}

}  // namespace outcore
