/// The vectors that a level's matrix maps nearly to zero. Each aggregate's part of them is a basis
/// for the next level, which so represents them exactly.
#pragma once

#include "workloads/sparse/multigrid/aggregation.h"

namespace outcore::sparse {

struct Modes {
  static constexpr Index most = 32;
  /// A multiple of each size of node that `load_modes` may find.
  static constexpr Index height_unit = 60;

  /// Has a tile for each slab. Without it there is one mode, of ones.
  std::optional<Matrix<double>> columns = {};
  Index node_size = 1;

  Index count() const { return columns ? columns->size().cols : 1; }
};

/// A translation repeats from node to node, and that shows the size of the nodes, up to 6.
Modes load_modes(const SetupContext& context, const MatrixFile& file, Index height);

struct Tentative {
  /// Its columns are orthogonal. One is empty where an aggregate has too few unknowns for all
  /// modes.
  SlabMatrix prolongator;
  Modes coarse_modes;
};

/// `coarse_height` is that of the next level's slabs, and a multiple of the number of modes.
Tentative make_tentative(const SetupContext& context, const SlabMatrix& a,
                         const Aggregates& aggregates, const Modes& modes, Index coarse_height);

}  // namespace outcore::sparse
