#pragma once

#include "workloads/multifrontal/stored_matrix.h"

namespace outcore::multifrontal {

/// What one pass over a matrix shows.
struct Survey {
  Index nonzeros = 0;
  bool is_hermitian = true;  ///< Up to rounding, as is the next.
  bool is_symmetric = true;
  bool has_symmetric_pattern = true;
  Index zeros_on_diagonal = 0;
  bool has_positive_diagonal = true;
  /// Whether no entry is far larger than the geometric mean of its two diagonal elements.
  bool has_strong_diagonal = true;
  /// Whether each diagonal element is at least the sum of the other magnitudes in its row.
  bool has_dominant_diagonal = true;
  /// Whether 1ᴴ·A·1 is clearly negative, which shows at no cost that most waves are indefinite.
  bool has_negative_sum = false;
  double norm = 0;  ///< ‖A‖∞

  Form form() const {
    if (is_hermitian)
      return has_positive_diagonal && !has_negative_sum ? Form::cholesky : Form::hermitian;
    return is_symmetric ? Form::symmetric : Form::lu;
  }
};

constexpr Index survey_bytes(Index order) { return 16 * order; }

template <class T>
Survey survey_matrix(const Pattern& a, const T* values, Pool pool);

}  // namespace outcore::multifrontal
