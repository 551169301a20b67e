/// A job of one graph, whose tile size follows from the budget and the machine.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "outcore/graph.h"
#include "outcore/workload.h"
#include "runtime/needs.h"

namespace outcore::workload {

struct TileChoice {
  Extent tile;
  Needs needs;  ///< Of that tile.
  /// The least budgets with which any tile fits.
  std::uint64_t least_memory = 0;
  std::uint64_t least_device_memory = 0;
};

struct TileProblem {
  std::string subject;  ///< What an error calls the problem.
  Index longest_side;
  /// Roughly how many tasks the graph has, to pass over those too large to count.
  std::function<double(Extent)> tasks;
  /// The choice's `needs` are empty while they are being counted.
  std::function<void(Graph&, const TileChoice&)> record;
  /// The tile that goes with a width. `--tile` gives a square one instead.
  std::function<Extent(Index)> shape = [](Index width) { return Extent{width, width}; };
};

/// The widest tile that fits the budgets or, if none does, the one that comes nearest. It only
/// counts graphs.
TileChoice widest_tile(Runtime& runtime, const TileProblem& problem, std::optional<Index> pinned);

/// Simulates narrower and narrower tiles from `widest` on, for as long as that promises to pay.
/// Wide tiles suit the kernels; narrow ones keep more workers busy, and fill a small memory better.
TileChoice fastest_tile(Runtime& runtime, const TileProblem& problem, const TileChoice& widest);

/// Both in turn. A problem that does not fit is refused.
TileChoice choose_tile(Runtime& runtime, const TileProblem& problem, std::optional<Index> pinned);

using Runner = std::function<void(Plan&, Extent tile)>;

/// Records the graph with the chosen tile, plans it and, unless this is a dry run, runs it: through
/// `run`, if that is given.
RunReport carry_out(Runtime& runtime, const TileProblem& problem, const TileChoice& choice,
                    const RunOptions& options, Scalar scalar, Extent size, const Runner& run = {});

}  // namespace outcore::workload
