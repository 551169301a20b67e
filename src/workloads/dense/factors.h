/// The factorisations and their solves, as loop nests over tiles.
#pragma once

#include <optional>
#include <vector>

#include "outcore/graph.h"

namespace outcore::dense {

/// One tile column of right-hand sides, top to bottom. Its tiles are as high as the matrix's.
template <class T>
using Rhs = std::vector<Block<T>>;

/// A = L·Lᴴ, in place in the lower triangle. Tiles are square.
template <class T>
struct Cholesky {
  Matrix<T> a;
  bool on_gpu;

  void factor(Graph& graph) const;
  void forward(Graph& graph, const std::vector<Rhs<T>>& sides) const;
  void backward(Graph& graph, const std::vector<Rhs<T>>& sides) const;
};

/// Where a tile column meets the diagonal. A tile's height is a multiple of its width.
struct DiagonalPlace {
  Index tile;
  int offset;

  DiagonalPlace(const Tiling& tiling, Index column)
      : tile(column * tiling.tile.cols / tiling.tile.rows),
        offset(static_cast<int>(column * tiling.tile.cols % tiling.tile.rows)) {}
};

/// What LU needs to pick its pivots by tournament. Tiles are then square.
struct Tournament {
  Runtime runtime;
  /// Rows are exchanged within so many groups of tile rows, which are dealt out in turn. It should
  /// be the height of the ranks' grid. It changes no bit of the result.
  Index groups;
};

/// A = P₁L₁·P₂L₂ ⋯ U, in place. Columns left of a panel are never swapped,
/// so each solve applies the interchanges panel by panel.
template <class T>
struct Lu {
  Matrix<T> a;
  Matrix<int> pivots;  ///< One row, cut like the columns of `a`. See `Interchanges`.
  bool on_gpu;
  std::optional<Tournament> tournament = {};  ///< Without it, pivoting is partial.

  void factor(Graph& graph) const;
  void forward(Graph& graph, const std::vector<Rhs<T>>& sides) const;
  void backward(Graph& graph, const std::vector<Rhs<T>>& sides) const;
  /// Solves Aᴴ·x = b.
  void solve_adjoint(Graph& graph, const Rhs<T>& x) const;

  /// The width of the strips in which a panel is factored.
  int strip() const { return static_cast<int>(std::max<Index>(16, a.tiling().tile.cols / 16)); }

 private:
  void eliminate(Graph& graph, Index k, const std::vector<Rhs<T>>& columns) const;
};

}  // namespace outcore::dense
