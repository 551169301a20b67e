/// The survey of a matrix for Cholesky, as if its diagonal had been scaled to ones.
#pragma once

#include "workloads/dense/survey.h"

namespace outcore::dense {

/// Repeats `Survey`'s test for symmetry, from which one large row can hide all the others. Each
/// pair of mirror images is divided by the square root of the diagonal element that comes first in
/// the file, and counts for the row of the other. So it needs no pass of its own.
template <class W>
class ScaledSurvey {
 public:
  /// Tiles are square.
  ScaledSurvey(Runtime& runtime, Graph& graph, const Tiling& tiling, const Limits& limits);

  /// Tiles may come row by row or column by column.
  void add(Block<W> tile, Index i, Index j);
  /// Adds the tasks that throw `Unsuitable`, after those that set `norms`, and returns the scales.
  Scales conclude(Block<Norms> norms);

 private:
  Runtime& runtime_;
  Graph& graph_;
  Tiling tiling_;
  double tolerance_;
  Matrix<double> weights_;     ///< One over the square root of the diagonal.
  Matrix<double> magnitudes_;  ///< The weighted sums left of the diagonal.
  Matrix<W> left_;             ///< The same with random weights and with their signs,
  Matrix<W> above_;            ///< and likewise for the columns.
  Matrix<double> norm_;        ///< An estimate of the scaled matrix's.
};

}  // namespace outcore::dense
