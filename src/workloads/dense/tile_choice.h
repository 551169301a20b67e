/// The tile size follows from the budget.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "outcore/graph.h"

namespace outcore::dense {

struct TileProblem {
  std::string subject;  ///< What an error calls the problem.
  Index longest_side;
  /// Wider tiles than this are taken only where no narrower ones fit.
  Index preferred_width;
  /// The tile that goes with a width. `--tile` gives a square one instead.
  std::function<Extent(Index)> shape;
  /// Roughly how many tasks the graph has, to pass over those too large to count.
  std::function<double(Extent)> tasks;
  /// The side, in elements, of the box of such tiles that the planner can keep in so many bytes.
  /// Traffic falls as it grows.
  std::function<double(Extent, double)> reach;
  std::function<void(Graph&, Extent)> record;
};

struct TileChoice {
  Extent tile;
  /// Of that tile. If nothing fits, of the tile that comes nearest.
  Needs needs;
  /// The least budget with which any tile fits.
  std::uint64_t least_memory = 0;
};

/// Weighs the BLAS's liking for wide tiles against the traffic that they cause in a small memory.
TileChoice choose_tile(Runtime& runtime, const TileProblem& problem, std::optional<Index> pinned);

/// `TileProblem::reach` for a square box of square tiles.
double square_reach(Extent tile, double tiles_of_room);

/// The width at which the BLAS is near its best, or less if that leaves a problem with `volume`
/// multiply-adds too few tasks to keep all workers busy.
Index preferred_width(const Runtime& runtime, double volume);

}  // namespace outcore::dense
