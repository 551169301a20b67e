/// What `sssp` and `apsp` check of the edges' lengths before they search.
#pragma once

#include "workloads/sparse/graphs/job.h"

namespace outcore::sparse {

struct LengthSurvey {
  Matrix<Vertex> degrees;  ///< In one block. An edge of infinite length is none.
  double least = 0;        ///< Or zero, if none is negative.
  std::pair<Index, Index> least_edge = {};
  bool are_all_one = true;
};

/// It also counts `result.edges`. Throws if a path could overflow `precision`.
LengthSurvey survey_lengths(GraphJob& job, const SortedEntries& entries, Precision precision);

[[noreturn]] void refuse_negative_length(const GraphJob& job, const LengthSurvey& lengths);

/// Throws if a dense input has both infinities and zeros off its diagonal, unless the options say
/// what a zero means.
void refuse_zeros_in_doubt(const GraphJob& job, const Inputs& inputs);

}  // namespace outcore::sparse
