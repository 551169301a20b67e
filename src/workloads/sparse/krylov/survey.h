/// One pass over a matrix, for what its solver must know.
#pragma once

#include "workloads/sparse/matrix/sparse_matrix.h"

namespace outcore::sparse {

struct Survey {
  double norm = 0;  ///< ‖A‖∞.
  bool hermitian = true;
  Index zeros_on_diagonal = 0;
  std::optional<Index> first_not_positive;  ///< On the diagonal.
  std::vector<std::uint32_t> in_factors;    ///< See `IncompleteFactors`.
};

/// Sets `inverse` to that of the diagonal, with 1 in place of a zero.
template <class T>
Survey survey_matrix(Runtime& runtime, const SparseMatrix& matrix, const Matrix<T>& inverse,
                     bool tests_symmetry, bool counts_factors);

}  // namespace outcore::sparse
