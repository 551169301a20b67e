/// Turns the measures of the solutions into the figures of a result, and into warnings.
#pragma once

#include "outcore/solve.h"
#include "workloads/multifrontal/numeric/vectors.h"

namespace outcore::multifrontal {

class Accuracy {
 public:
  explicit Accuracy(const Outline& outline) : outline_(outline) {}

  /// Estimates the condition from the first solve for `VectorTasks::draw_probes`.
  void note_probes(std::span<const Measure> probes, bool has_perturbed_pivots, SolveResult& result);
  /// Raises the backward errors of `result` to those of these columns.
  void note_solutions(std::span<const Measure> columns, SolveResult& result);
  /// `is_narrowed` says that the solutions were measured after rounding to single precision.
  void warn(Runtime& runtime, const std::string& matrix, bool is_narrowed) const;

 private:
  const Outline& outline_;
  bool has_perturbed_pivots_ = false;
  double forward_error_ = 0;  ///< About the largest relative error of the scaled unknowns.
  double evident_error_ = 0;  ///< The largest `Measure::evident`.
};

}  // namespace outcore::multifrontal
