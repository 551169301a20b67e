/// First fit at distance 2, in the order of the rows.
///
/// Each column keeps the set of the colours that its rows have, and a colour is free for a row if
/// it is in none of its columns' sets. The sets hold only a *window* of colours. Rows that find
/// none free wait for another pass, with the next window.
#pragma once

#include "workloads/sparse/graphs/job.h"

namespace outcore::sparse {

/// A colour plus 1, so that zero is none yet.
using Shade = std::uint32_t;

/// Returns the number of passes. With `has_diagonal`, each row also counts as one of its own
/// columns, so that the neighbours in a graph differ. The columns go by falling degree.
Index color_two_apart(const GraphJob& job, const SparseMatrix& matrix, const Matrix<Shade>& shades,
                      bool has_diagonal);

}  // namespace outcore::sparse
