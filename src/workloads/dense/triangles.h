/// Factors in the form that a textbook gives them, which does not depend on their tiles.
#pragma once

#include <functional>
#include <optional>

#include "outcore/solve.h"
#include "support/numbers.h"
#include "workloads/dense/blas.h"
#include "workloads/dense/factors.h"

namespace outcore::dense {

/// The element across the diagonal, in a matrix that equals its adjoint or its transpose.
template <class T>
T mirrored(T value, Op mirror) {
  return mirror == Op::adjoint ? conjugate(value) : value;
}

/// A = L·Lᴴ, or P·A = L·U, or P·Q·A·Qᵀ·Pᵀ = L·D·Lᴴ. Tiles are square.
template <class T>
struct Triangles {
  Method method;
  Tiling tiling;
  /// Holds L, whose diagonal is ones except for Cholesky, and above that U.
  std::optional<Matrix<T>> a = {};
  /// In place of `a`: adds the tasks that load one of its triangles, for one pass.
  std::function<Matrix<T>(Graph&, Triangle)> load = {};
  /// P, as one column: each row in turn is swapped with the row of that number.
  std::optional<Matrix<int>> swaps = {};
  /// Two columns: the diagonal of D⁻¹, and the element below it. That is zero except in the first
  /// row of a 2 x 2 block.
  std::optional<Matrix<T>> inverse_of_d = {};
  Op mirror = Op::adjoint;  ///< `transpose` stands for ᴴ if A is complex symmetric.
  bool is_rotated = false;  ///< Otherwise Q is the identity. See `rotation.h`.

  /// These two solve, in turn.
  void forward(Graph& graph, const std::vector<Rhs<T>>& sides) const;
  void backward(Graph& graph, const std::vector<Rhs<T>>& sides) const;
  /// Solves Aᴴ·x = b, after Cholesky or LDLᵀ.
  void solve_adjoint(Graph& graph, const Rhs<T>& x) const;

 private:
  std::vector<Rhs<T>> coupled_parts(const std::vector<Rhs<T>>& sides) const;
  void apply_swaps(Graph& graph, const std::vector<Rhs<T>>& sides, bool undo) const;
  void divide_by_d(Graph& graph, const std::vector<Rhs<T>>& sides) const;
};

/// A row of a column of tiles, counted from the top of the first.
template <class T>
T* row_in(Views<T> tiles, Index row) {
  const Index height = tiles[0].rows;
  return &tiles[row / height](row % height, 0);
}

template <class T>
Index height_of(Views<T> tiles) {
  return (tiles.size() - 1) * tiles[0].rows + tiles[tiles.size() - 1].rows;
}

/// Adds a task that makes the swaps of the rows from `first` on in `x`, or undoes them. `x` is a
/// stretch of a tile column that holds all the rows that take part.
template <class T>
void swap_rows(Graph& graph, const Matrix<int>& swaps, const Rhs<T>& x, Index first,
               bool undo = false);

}  // namespace outcore::dense
