/// Q, a fixed orthogonal matrix that looks random and costs n·log n to apply: a butterfly of plane
/// rotations (Parker, "Random butterfly transformations with applications in computational linear
/// algebra", 1995). The leading blocks of Q·A·Qᵀ are almost surely regular, even where those of A
/// are zero. Factor files rely on this very Q, which docs/factors.md defines.
#pragma once

#include "workloads/dense/blas.h"
#include "workloads/dense/factors.h"

namespace outcore::dense {

/// x = Q·x, or Qᵀ·x with `undo`, for a whole tile column.
template <class T>
void rotate_rows(Graph& graph, const Rhs<T>& x, bool undo);

/// The lower tiles of `to` become those of Q·a·Qᵀ, for an `a` that equals its `mirror` image. `a`
/// is changed. Tiles are square.
template <class T>
void rotate_both_sides(Runtime& runtime, Graph& graph, const Matrix<T>& a, const Matrix<T>& to,
                       Op mirror);

}  // namespace outcore::dense
