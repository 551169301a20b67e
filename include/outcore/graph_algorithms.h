/// Algorithms on graphs whose edges need not fit in memory.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "outcore/workload.h"

namespace outcore {

/// A matrix, a DIMACS or METIS file, a converted folder, or an edge list in one file or many.
using GraphFiles = std::vector<std::filesystem::path>;

/// Vertices go by the files' own ids or names. Ids span both kinds of 64-bit integer, so they too
/// are text here.
struct GraphOptions {
  /// For the vertices' values. A sink, an `Array`, or a file in a format of arrays gets a vector of
  /// them, by rising id or name. Any other file is CSV, with a line for each vertex.
  std::optional<Output> output = {};
  /// Each edge also leads back, whatever the files say.
  bool undirected = false;
  /// Of `bfs`. By default the first vertex with the most edges leaving it.
  std::optional<std::string> source = {};

  /// Of `pagerank`. The tolerance is for the sum of the changes in an iteration.
  double damping = 0.85;
  double tolerance = 1e-9;
  Index max_iterations = 10'000;
  bool keep_unconverged = false;
  Index top = 10;
  IterationLog log = {};

  /// Of `color`: vertices that are at most this far apart differ. 1 or 2.
  int distance = 1;
  RunOptions run = {};
  GraphInput input = {};
  /// For the rising ids, as `int64`, or `uint64` if one needs it. Names are `uint8` with a row for
  /// each, padded with zeros. A vector of values needs it unless the ids are 0, 1, 2, ….
  std::optional<Output> vertices = {};
};

/// Each algorithm fills its own part. A dry run fills only `run`, for one pass over the edges.
struct GraphResult {
  RunReport run;
  Index vertices = 0;
  std::uint64_t edges = 0;  ///< In an undirected graph, a pair of vertices counts once.
  bool has_names = false;   ///< Its vertices are text.

  std::string source;
  std::vector<std::uint32_t> level_sizes;

  Index iterations = 0;
  std::vector<std::pair<std::string, double>> top;  ///< The highest first.

  Index components = 0;
  Index largest_component = 0;

  Index colors = 0;
};

/// Each vertex's distance from the source in edges, or -1.
GraphResult bfs(Runtime& runtime, const Inputs& inputs, const GraphOptions& options = {});
/// A vertex passes its rank on by the weights of its edges, if they have any. Vertices that no edge
/// leaves share their rank out evenly. The ranks sum to 1.
GraphResult pagerank(Runtime& runtime, const Inputs& inputs, const GraphOptions& options = {});
/// Weak components, each named by its least id. In a vector, a name is given by its place among
/// `vertices`.
GraphResult components(Runtime& runtime, const Inputs& inputs, const GraphOptions& options = {});
/// Colours from 0, by first fit in the order of falling degree. Directions and loops are ignored.
GraphResult color(Runtime& runtime, const Inputs& inputs, const GraphOptions& options = {});

/// Writes a matrix or a graph as a folder of CSR arrays, which is read with no parsing.
RunReport convert(Runtime& runtime, const Inputs& inputs, const std::filesystem::path& folder,
                  bool undirected = false, const RunOptions& options = {},
                  const GraphInput& input = {});

}  // namespace outcore
