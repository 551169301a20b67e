/// One pass over a matrix, for what its solver must know.
#pragma once

#include "workloads/sparse/krylov/scaling.h"

namespace outcore::sparse {

struct Survey {
  double norm = 0;  ///< ‖A‖∞.
  Balance balance;
  bool hermitian = true;  ///< Large rows hide the others from this test.
  Index zeros_on_diagonal = 0;
  std::optional<Index> first_not_positive;  ///< On the diagonal.
  std::vector<std::uint32_t> in_factors;    ///< See `IncompleteFactors`.
};

/// What a survey finds beyond the norm and the diagonal.
struct SurveyScope {
  bool symmetry = false;
  bool factors = false;
  bool balance = false;
};

/// An empty graph for a pass that examines the matrix.
Graph begin_survey(Runtime& runtime, const SparseMatrix& matrix);

/// Sets `inverse` to that of the diagonal, with 1 in place of a zero.
template <class T>
Survey survey_matrix(Runtime& runtime, const SparseMatrix& matrix, const Matrix<T>& inverse,
                     const SurveyScope& scope);

}  // namespace outcore::sparse
