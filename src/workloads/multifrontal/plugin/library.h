/// What `liboutcore_ordering.so` offers. Only that plug-in links with METIS and CAMD, so a process
/// that orders no matrix does not pay for their memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace outcore::multifrontal {

/// An undirected graph with no loops and no repeated edges.
struct LibraryGraph {
  std::int32_t nodes;
  const std::int32_t* starts;
  const std::int32_t* neighbours;
};

class OrderingLibrary {
 public:
  static constexpr std::int32_t in_separator = 2;

  /// The 32-bit words of workspace that `order_by_degree` takes.
  static constexpr std::int64_t degree_words(std::int64_t nodes, std::int64_t edges) {
    return edges + edges / 5 + 11 * (nodes + 1);
  }

  /// Lists the nodes by approximate minimum degree. With `sets`, which count from 0, all nodes of
  /// one set come before those of the next.
  virtual void order_by_degree(const LibraryGraph& graph, const std::int32_t* sets,
                               std::int32_t* order, std::int32_t* workspace) const = 0;

  /// Whether `separate` takes all its memory from its argument. It cannot if METIS was loaded
  /// before the plug-in, or is bound to its own allocator. It then uses the heap, and calls take
  /// turns.
  virtual bool confines_memory() const = 0;
  /// Sets each node's side to 0, 1 or `in_separator`. The result depends only on the graph. Returns
  /// false if the memory is too small.
  virtual bool separate(const LibraryGraph& graph, const std::int32_t* weights, std::int32_t* sides,
                        std::span<std::byte> memory) const = 0;

 protected:
  ~OrderingLibrary() = default;
};

}  // namespace outcore::multifrontal
