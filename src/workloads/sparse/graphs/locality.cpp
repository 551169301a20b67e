#include "workloads/sparse/graphs/locality.h"

#include <numeric>

#include "workloads/sparse/graphs/forest.h"

namespace outcore::sparse {
namespace {

/// A vertex of the spanning forest. The one neighbour of a leaf is all that is ever asked for, so
/// the neighbours are kept as their exclusive or.
struct TreeNode {
  Vertex degree;
  Vertex neighbours;
};

void span_piece(const Piece& piece, const Edges& edges, Forest forest, TreeNode* tree) {
  for (Index row = 0; row < piece.rows; ++row) {
    const auto vertex = static_cast<Vertex>(piece.row + row);
    for (const Vertex& other : neighbours(edges, row)) {
      forest.prefetch((&other)[std::min<Index>(16, edges.indices() + piece.entries - 1 - &other)]);
      if (forest.root_of(vertex) == forest.root_of(other)) continue;
      forest.join(vertex, other);
      tree[vertex] = {tree[vertex].degree + 1, tree[vertex].neighbours ^ other};
      tree[other] = {tree[other].degree + 1, tree[other].neighbours ^ vertex};
    }
  }
}

/// Plucks leaves until only the roots are left, and notes where each subtree starts in that of its
/// parent. The reverse order then turns those places into numbers.
void number_in_preorder(std::span<TreeNode> tree, Vertex* numbers, Vertex* sizes, Vertex* plucked) {
  constexpr Vertex is_gone = UINT32_MAX;
  std::fill_n(sizes, tree.size(), 1);
  std::size_t count = 0;
  for (Vertex first = 0; first < tree.size(); ++first) {
    for (Vertex leaf = first; leaf <= first && tree[leaf].degree == 1;) {
      const Vertex parent = tree[leaf].neighbours;
      tree[leaf].degree = is_gone;
      tree[parent] = {tree[parent].degree - 1, tree[parent].neighbours ^ leaf};
      numbers[leaf] = std::exchange(sizes[parent], sizes[parent] + sizes[leaf]);
      plucked[count++] = std::exchange(leaf, parent);
    }
  }
  for (Vertex root = 0, next = 0; root < tree.size(); ++root) {
    if (tree[root].degree != is_gone) numbers[root] = std::exchange(next, next + sizes[root]);
  }
  while (count-- > 0) numbers[plucked[count]] += numbers[tree[plucked[count]].neighbours];
}

}  // namespace

Matrix<Vertex> number_by_locality(const GraphJob& job, const SparseMatrix& matrix) {
  // It holds the sets of the union-find until the forest is complete.
  Matrix<Vertex> numbers = job.per_vertex<Vertex>();
  const Matrix<TreeNode> tree = job.per_vertex<TreeNode>();
  job.run("ordering", [&](Graph& graph) {
    graph.discard(tree);
    graph.task("start", write(numbers(0, 0))).cpu([](View<Vertex> to) {
      std::iota(to.data, to.data + to.rows, 0);
    });
    for (const Piece& piece : matrix.pieces) {
      graph.task("span", update(numbers(0, 0)), update(tree(0, 0)), read(matrix.block(piece)))
          .cpu([&](View<Vertex> sets, View<TreeNode> nodes, View<const std::byte> block) {
            const std::byte* tables = block.data + piece.entries * matrix.blocking.value_bytes;
            span_piece(piece, {piece, tables}, Forest(sets.data), nodes.data);
          });
    }
    graph.task("walk", update(numbers(0, 0)), update(tree(0, 0)), scratch<Vertex>(2 * job.vertices))
        .cpu([](View<Vertex> to, View<TreeNode> nodes, std::span<Vertex> memory) {
          number_in_preorder({nodes.data, nodes.data + nodes.rows}, to.data, memory.data(),
                             memory.data() + nodes.rows);
        });
  });
  return numbers;
}

}  // namespace outcore::sparse
