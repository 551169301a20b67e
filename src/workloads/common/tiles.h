/// Small helpers for writing loop nests over tiles.
#pragma once

#include "outcore/graph.h"

namespace outcore::workload {

/// Calls `visit(i, j)` for each place in a grid, row by row.
template <class Visit>
void for_each_index(Extent grid, const Visit& visit) {
  for (Index i = 0; i < grid.rows; ++i) {
    for (Index j = 0; j < grid.cols; ++j) visit(i, j);
  }
}

/// A matrix that nothing needs after `graph`.
template <class T>
Matrix<T> temporary(Runtime& runtime, Graph& graph, Extent size, Extent tile) {
  Matrix<T> matrix = runtime.matrix<T>(size, tile);
  graph.discard(matrix);
  return matrix;
}

}  // namespace outcore::workload
