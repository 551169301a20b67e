/// Weak components in one pass, by a lock-free union–find that always links the larger root to the
/// smaller (Anderson and Woll, STOC 1991). So each root is the least vertex of its component, in
/// whatever order the edges come.

#include <atomic>
#include <numeric>

#include "workloads/sparse/graphs/job.h"

namespace outcore {
namespace sparse {
namespace {

class Forest {
 public:
  explicit Forest(Vertex* parents) : parents_(parents) {}

  /// Halves the path on its way.
  Vertex root_of(Vertex vertex) const {
    for (Vertex parent = load(vertex); parent != vertex; parent = load(vertex)) {
      const Vertex above = load(parent);
      if (above == parent) return parent;
      std::atomic_ref(parents_[std::exchange(vertex, above)])
          .store(above, std::memory_order_relaxed);
    }
    return vertex;
  }

  void join(Vertex a, Vertex b) const {
    while ((a = root_of(a)) != (b = root_of(b))) {
      Vertex larger = std::max(a, b);
      if (std::atomic_ref(parents_[larger])
              .compare_exchange_weak(larger, std::min(a, b), std::memory_order_relaxed))
        return;
    }
  }

 private:
  Vertex load(Vertex vertex) const {
    return std::atomic_ref(parents_[vertex]).load(std::memory_order_relaxed);
  }

  Vertex* parents_;
};

void join_all(Workers& workers, const Piece& piece, const Edges& edges, bool undirected,
              Forest forest) {
  constexpr Index rows_at_once = 256;
  workers.parallel_for((piece.rows + rows_at_once - 1) / rows_at_once, [&](Index part) {
    for (Index row = part * rows_at_once;
         row < std::min<Index>(piece.rows, (part + 1) * rows_at_once); ++row) {
      const auto vertex = static_cast<Vertex>(piece.row + row);
      for (const Vertex other : neighbours(edges, row)) {
        if (undirected && other >= vertex) break;
        forest.join(vertex, other);
      }
    }
  });
}

void find_components(GraphJob& job, const SparseMatrix& matrix, const Matrix<Vertex>& parents) {
  job.run("joining", [&](Graph& graph) {
    graph.task("start", write(parents(0, 0))).cpu([](View<Vertex> to) {
      std::iota(to.data, to.data + to.rows, 0);
    });
    for (const Piece& piece : matrix.pieces) {
      if (piece.entries == 0) continue;
      graph.task("join", read(matrix.block(piece)), update(parents(0, 0)))
          .near(matrix.position_of(piece.strip))
          .parallel(
              [&](Workers& workers, View<const std::byte> block, View<Vertex> to) {
                join_all(workers, piece, {piece, block.data}, job.is_undirected, Forest(to.data));
              },
              job.runtime.threads());
    }
    graph.task("name", update(parents(0, 0)), scratch<Vertex>(job.vertices))
        .for_host()
        .cpu([&](View<Vertex> roots, std::span<Vertex> sizes) {
          for (Index vertex = 0; vertex < job.vertices; ++vertex) {
            const Vertex root = roots.data[vertex] = roots.data[roots.data[vertex]];
            sizes[vertex] = 0;
            job.result.components += root == vertex ? 1 : 0;
            job.result.largest_component =
                std::max<Index>(job.result.largest_component, ++sizes[root]);
          }
        });
  });
}

}  // namespace
}  // namespace sparse

GraphResult components(Runtime& runtime, const Inputs& inputs, const GraphOptions& options) {
  sparse::GraphJob job(runtime, inputs, options, {});
  const sparse::SparseMatrix matrix = job.load(job.direction()).first;
  const Matrix<sparse::Vertex> roots = job.per_vertex<sparse::Vertex>();
  if (!options.run.dry_run) sparse::find_components(job, matrix, roots);
  job.note_end(matrix, 1, 4);
  job.save("component", roots, true);
  return job.result;
}

}  // namespace outcore
