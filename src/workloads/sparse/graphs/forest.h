/// A lock-free union–find that always links the larger root to the smaller (Anderson and Woll,
/// STOC 1991). So each root is the least vertex of its set, in whatever order the edges come.
#pragma once

#include <atomic>

#include "workloads/sparse/graphs/job.h"

namespace outcore::sparse {

class Forest {
 public:
  /// At first, each vertex must be its own parent.
  explicit Forest(Vertex* parents) : parents_(parents) {}

  /// Halves the path on its way.
  Vertex root_of(Vertex vertex) const {
    for (Vertex parent = parent_of(vertex); parent != vertex; parent = parent_of(vertex)) {
      const Vertex above = parent_of(parent);
      if (above == parent) return parent;
      std::atomic_ref(parents_[std::exchange(vertex, above)])
          .store(above, std::memory_order_relaxed);
    }
    return vertex;
  }

  /// Returns the root of both, as it was a moment ago.
  Vertex join(Vertex a, Vertex b) const {
    while ((a = root_of(a)) != (b = root_of(b))) {
      Vertex larger = std::max(a, b);
      if (std::atomic_ref(parents_[larger])
              .compare_exchange_weak(larger, std::min(a, b), std::memory_order_relaxed))
        break;
    }
    return std::min(a, b);
  }

  Vertex parent_of(Vertex vertex) const {
    return std::atomic_ref(parents_[vertex]).load(std::memory_order_relaxed);
  }
  void prefetch(Vertex vertex) const { __builtin_prefetch(parents_ + vertex); }

 private:
  Vertex* parents_;
};

}  // namespace outcore::sparse
