/// All-pairs shortest paths.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "outcore/workload.h"

namespace outcore {

enum class ApspMethod {
  automatic,  ///< The one that is predicted to cost less.
  floyd_warshall,
  dijkstra,  ///< A search from each vertex. No length may be negative.
};

struct ApspOptions {
  /// For the distances, with infinity where there is no path.
  std::optional<Output> output = {};
  /// Each edge also leads back, whatever the files say.
  bool undirected = false;
  /// Whether a zero in a dense file is an edge of no length. As in SciPy, by default it is no edge.
  bool zero_edges = false;
  RunOptions run = {};
  GraphInput input = {};
  /// A zero is no edge even in a dense file that also has infinities, which is otherwise refused.
  bool no_zero_edges = false;
  ApspMethod method = ApspMethod::automatic;
};

/// A dry run fills only `run`, `method` and `reason`.
struct ApspResult {
  RunReport run;
  std::uint64_t edges = 0;
  std::uint64_t reachable_pairs = 0;  ///< Ordered pairs of different vertices with a path.
  double longest_distance = 0;        ///< Of those pairs; 0 if there are none.
  ApspMethod method = ApspMethod::floyd_warshall;
  std::string reason = {};  ///< For people: why that method was chosen, if it was not given.
};

/// Element (i, j) of `weights` is the length of the edge from i to j; infinity, or no entry, is no
/// edge. Lengths may be negative, but a negative cycle is an error. The vertices of an edge list
/// are its distinct ids or names, in rising order.
ApspResult apsp(Runtime& runtime, const Inputs& weights, const ApspOptions& options = {});

}  // namespace outcore
