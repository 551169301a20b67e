/// Strong components of a graph whose edges pass by, with room for only a few of them.
///
/// The vertices are contracted into the components that are known so far. Each has a *height*: the
/// most vertices on a path from it, along the edges that are kept. An edge that leads to a lower
/// component tells nothing new, and any other is kept. When the room is full, Tarjan's search (in
/// the form of Pearce, IPL 116, 2016) contracts the cycles among the kept edges and finds the new
/// heights. Only the first edge of each longest path then stays, so no height ever falls. Once a
/// whole pass keeps nothing, every edge leads down, and no cycle is left. The order of the vertices
/// does not matter, and neither does the length of a path or of a chain of components.
#pragma once

#include "workloads/sparse/graphs/job.h"

namespace outcore::sparse {

class Condensation {
 public:
  static constexpr std::uint64_t bytes_per_edge = 8;
  /// With the workspace.
  static constexpr std::uint64_t bytes_per_vertex = 20;

  static Index bytes_for(Index vertices, Index capacity) {
    return 64 + 12 * vertices + 8 * (capacity + 1);
  }

  /// `capacity` counts edges. It is more than `vertices`, or else enough for all of them.
  /// `workspace` has two words for each vertex.
  Condensation(const GraphJob& job, Vertex capacity, std::byte* block, std::span<Vertex> workspace);

  void start();
  void add(const Piece& piece, const Edges& edges);
  /// Returns whether the components are now complete.
  bool end_pass();

  /// The least vertex of its component.
  Vertex root_of(Vertex vertex) const {
    return nodes_[vertex].leader < flag ? nodes_[vertex].leader : vertex;
  }

 private:
  static constexpr Vertex flag = Vertex{1} << 31U;

  struct Totals {
    Vertex used;   ///< The links from here on have never been used. The first stands for none.
    Vertex freed;  ///< The list of the others that are free.
    bool has_contracted;
    bool has_kept;  ///< In this pass.
  };
  struct Node {
    Vertex leader;  ///< Its root. A root has the flag and the size of its component.
    /// The flag and the height. During a search, it is first zero and then Pearce's `rindex`.
    Vertex mark;
    Vertex first;  ///< Of a root's list of edges.
  };
  struct Link {
    Vertex head;  ///< A root.
    Vertex next;
  };
  /// Which edges a contraction leaves in the lists.
  enum class Keep : std::uint8_t { all, longest, none };

  bool is_full() const { return totals_.freed == 0 && totals_.used > capacity_; }
  void contract(Keep keep);
  void search_from(Vertex start, Vertex& index, Keep keep);
  void merge(std::span<const Vertex> members, Keep keep);

  const GraphJob& job_;
  Vertex vertices_;
  Vertex capacity_;
  Totals& totals_;
  Node* nodes_;
  Link* links_;
  Vertex* stack_;  ///< The search's path grows from its start, and Tarjan's stack from its end.
  Vertex* cursors_;
};

}  // namespace outcore::sparse
