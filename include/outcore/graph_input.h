/// How the files of a graph are read.
#pragma once

#include <string>
#include <vector>

namespace outcore {

enum class GraphFormat {
  automatic,       ///< Told from the contents. A file that could be several things is refused.
  edges,           ///< A row for each edge.
  names,           ///< The same, with vertices that are text even where they look like numbers.
  edge_rows,       ///< A row of sources, a row of targets, and perhaps a row of values.
  adjacency_list,  ///< On each line a vertex, and then its neighbours.
  metis,
  matrix,  ///< A dense adjacency matrix.
};

/// Settles what the files leave in doubt, or overrides what they say of themselves.
struct GraphInput {
  GraphFormat format = GraphFormat::automatic;
  /// An edge table's source, target and perhaps value. Each is a name, or a number from 1.
  std::vector<std::string> columns = {};
  /// Each edge leads one way, even if the file calls the graph undirected.
  bool directed = false;
  /// Any weights or lengths in the files are ignored.
  bool unweighted = false;
};

/// What was taken from the files.
struct GraphReading {
  std::string format;
  std::vector<std::string> columns;  ///< Of an edge table's source and target.
  bool undirected = false;
  std::string weights;  ///< Where the weights or lengths came from. It is empty if none were used.
};

}  // namespace outcore
