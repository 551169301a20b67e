/// `apsp` for a sparse graph: Dijkstra's algorithm, or a breadth-first search, from each vertex.
#pragma once

#include "outcore/shortest_paths.h"
#include "workloads/sparse/graphs/job.h"

namespace outcore::sparse {

class AllPairs {
 public:
  /// Every task holds all the edges, in one block.
  static constexpr std::uint64_t most_entries = std::uint64_t{1} << 28U;

  /// The time of one core of a nominal computer.
  static double nominal_seconds(double vertices, double entries, bool has_lengths);

  /// Throws `BudgetError` if the budget is too small. No work is done yet.
  AllPairs(Runtime& runtime, const Inputs& inputs, const ApspOptions& options);

  /// If an edge has a negative length, it throws if `insists`, and otherwise returns nothing.
  std::optional<ApspResult> run(bool insists);

 private:
  Blocking blocking_of(Index vertices, bool has_lengths) const;
  Scalar scalar() const;
  void record(Graph& graph, const SparseMatrix& matrix, ApspResult& result) const;

  Runtime& runtime_;
  const Inputs& inputs_;
  const ApspOptions& options_;
  GraphOptions as_graph_;
  GraphJob job_;
};

}  // namespace outcore::sparse
