/// Puts large entries on the diagonal, and scales the others to be no larger.
///
/// It is the matching of the greatest product, by shortest augmenting paths (Duff and Koster, SIAM
/// J. Matrix Anal. Appl. 22, 2001). For a symmetric matrix its cycles are cut into pairs, which may
/// become 2 × 2 pivots (Duff and Pralet, SIAM J. Matrix Anal. Appl. 27, 2005).
#pragma once

#include "workloads/multifrontal/analysis/survey.h"

namespace outcore::multifrontal {

struct Matching {
  /// A row that no choice of one entry from each row and column can include, if there is one. The
  /// rest is then not set.
  Row unmatched = none;
  bool moves_columns = false;
  int permutation_sign = 1;
  double log_scale = 0;
  double scaled_norm = 0;
};

constexpr Index matching_bytes(Index order, Index entries) { return 2 * entries + 56 * order; }

/// Sets `scales`, and `partners`. For LU a column's partner is the row that it is matched to. For a
/// symmetric form it is the other row of its pair. Either may be the column's own number.
template <class T>
Matching match(const Runtime& runtime, const Pattern& a, const T* values, const Survey& survey,
               Scale* scales, Row* partners, Pool pool);

}  // namespace outcore::multifrontal
