#pragma once

#include "workloads/sparse/matrix/multiply.h"

namespace outcore::sparse {

/// A positive diagonal for a matrix whose own is not, such as that of a saddle point.
///
/// A row is a *constraint* if the real part of its diagonal element is zero, or has the sign that
/// fewer rows have. A constraint i gets the diagonal of the Schur complement, |aᵢᵢ| + Σ |aᵢⱼ|² /
/// |aⱼⱼ| over the other rows j, or 1 if that is zero. Any other row gets |aᵢᵢ|.
struct DefiniteDiagonal {
  Matrix<double> values;  ///< Those of the constraints are negated.
  double sign = 1;        ///< Of the diagonal elements of the other rows.
};

template <class T>
DefiniteDiagonal find_definite_diagonal(Runtime& runtime, const SparseMatrix& matrix,
                                        const Multiplier& multiplier);

}  // namespace outcore::sparse
