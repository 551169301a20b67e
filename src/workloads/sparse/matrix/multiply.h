#pragma once

#include "runtime/needs.h"
#include "workloads/sparse/matrix/panel.h"
#include "workloads/sparse/matrix/sparse_matrix.h"

namespace outcore::sparse {

/// Adds the tasks for products with a matrix, a strip at a time. Each takes only the tiles of x
/// that its piece needs. A row is summed from left to right, so the bits do not depend on how it is
/// cut.
class Multiplier {
 public:
  /// `x_tile_bytes` and `needs` decide how many tiles a task takes at once.
  Multiplier(Runtime& runtime, const SparseMatrix& matrix, const Needs& needs,
             std::uint64_t x_tile_bytes);

  /// y = that strip of A · that tile column of x. With a y of a wider type than x, it stays on the
  /// host. Updating y, where writing would do, keeps a vector at its address through a loop. The
  /// tiles hold their elements row by row, unless they are those of a `panel`.
  template <class T, class Y>
  void record(Graph& graph, Index strip, const Matrix<T>& x, Index tile_column, Block<Y> y,
              bool in_place, const Panel* panel = nullptr) const;

  /// How many of the tiles that a piece needs one task may take.
  std::size_t most_slots() const { return most_slots_; }

 private:
  const SparseMatrix& matrix_;
  std::size_t most_slots_;
};

}  // namespace outcore::sparse
