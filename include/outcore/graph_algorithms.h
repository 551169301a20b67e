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

enum class MatrixSide { rows, columns };

/// Vertices go by the files' own ids or names. Ids span both kinds of 64-bit integer, so they too
/// are text here.
struct GraphOptions {
  /// For the vertices' values. A sink, an `Array`, or a file in a format of arrays gets a vector of
  /// them, by rising id or name. Any other file is CSV, with a line for each vertex.
  std::optional<Output> output = {};
  /// Each edge also leads back, whatever the files say.
  bool undirected = false;
  /// Of `bfs` and `sssp`. By default the first vertex with the most edges leaving it.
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

  /// Of `sssp`: what a zero in a dense file is, as for `apsp`.
  bool zero_edges = false;
  bool no_zero_edges = false;
  /// Of `pagerank`: the vertices at which the surfer starts again, with their weights. By default
  /// all have the same.
  std::vector<std::pair<std::string, double>> restarts = {};
  /// In place of those: a text file with a vertex and perhaps its weight on each line, or a vector
  /// with a weight for each vertex, by rising id or name.
  std::optional<Input> personalization = {};
  /// Of `color`: only this side of a matrix of any shape is coloured. Two columns differ if they
  /// have an entry in the same row, and likewise two rows. `distance` is then not used.
  std::optional<MatrixSide> partial = {};
  /// The caller will hold each name as a string, with its value. The least budget allows for that.
  bool returns_names = false;
};

/// Each algorithm fills its own part. A dry run fills only `run` and `predicts_one_pass`.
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

  Index reached = 0;  ///< By `bfs` or `sssp`, with the source.
  double longest_distance = 0;

  /// How many passes over the edges the job takes cannot be known ahead. So a dry run has predicted
  /// only one of them, without the reading.
  bool predicts_one_pass = false;
};

/// Each vertex's distance from the source in edges, or -1.
GraphResult bfs(Runtime& runtime, const Inputs& inputs, const GraphOptions& options = {});
/// Each vertex's distance from the source by the edges' lengths, or infinity. No length may be
/// negative.
GraphResult sssp(Runtime& runtime, const Inputs& inputs, const GraphOptions& options = {});
/// A vertex passes its rank on by the weights of its edges, if they have any. Vertices that no edge
/// leaves share their rank out as a restart does. The ranks sum to 1.
GraphResult pagerank(Runtime& runtime, const Inputs& inputs, const GraphOptions& options = {});
/// Weak components, each named by its least id. In a vector, a name is given by its place among
/// `vertices`.
GraphResult components(Runtime& runtime, const Inputs& inputs, const GraphOptions& options = {});
/// Strong components, which are named likewise.
GraphResult scc(Runtime& runtime, const Inputs& inputs, const GraphOptions& options = {});
/// Colours from 0, by first fit in the order of falling degree. Directions and loops are ignored,
/// unless the colouring is partial.
GraphResult color(Runtime& runtime, const Inputs& inputs, const GraphOptions& options = {});

/// Writes a matrix or a graph as a folder of CSR arrays, which is read with no parsing.
RunReport convert(Runtime& runtime, const Inputs& inputs, const std::filesystem::path& folder,
                  bool undirected = false, const RunOptions& options = {},
                  const GraphInput& input = {});

}  // namespace outcore
