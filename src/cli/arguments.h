#pragma once

#include <optional>
#include <string>
#include <variant>

#include "outcore/circuit.h"
#include "outcore/graph_algorithms.h"
#include "outcore/solve.h"
#include "outcore/stencil.h"
#include "workloads/dense/generate.h"
#include "workloads/sparse/examples/generate.h"

namespace outcore::cli {

enum class Algorithm : std::uint8_t { bfs, pagerank, components, color, apsp };

/// The command line, parsed.
struct Arguments {
  std::string line;  ///< As it was typed.
  std::string command;
  std::string a;
  std::optional<std::string> b;
  std::optional<std::string> output;
  Method method = Method::automatic;
  std::variant<RandomMatrix, SparseExample> kind = RandomMatrix::general;
  Index order = 0;
  std::uint64_t seed = 0;
  IterationOptions iteration;
  std::string for_iteration;  ///< One of the options in `iteration` that was given.
  Algorithm algorithm = Algorithm::apsp;
  /// The options that were given and that only one algorithm takes.
  std::vector<std::pair<std::string, Algorithm>> for_algorithms;
  GraphFiles files;
  GraphOptions graph;
  bool zero_edges = false;
  bool no_zero_edges = false;
  StencilOptions stencil;
  CircuitOptions circuit;

  Options runtime;
  Checkpoints checkpoints;  ///< Its `job` is set even if it has no folder.
  RunOptions run;
  bool sweep = false;
  std::string trace;
  std::string report;
  bool json = false;
  bool quiet = false;
};

/// Returns false if it has printed the help or the version instead. If it throws, `command`,
/// `json` and `runtime.alone` are still set as far as they can be.
bool parse_arguments(int argc, const char* const* argv, Arguments& arguments);

}  // namespace outcore::cli
