/// Tiled LU with tournament pivoting (Grigori, Demmel and Xiang, SIAM J. Matrix Anal. Appl. 32,
/// 2011). No task needs a whole column of tiles, so the matrix stays spread over the ranks.
///
/// The tiles of a column meet in matches of four. Each match picks a tile's worth of rows by
/// partial pivoting, and those go on to the next round. The winners of the final are the column's
/// pivots. The top tile of each column then visits the groups of tiles below it in turn, and trades
/// its losers for their winners.
#pragma once

#include "workloads/dense/factors.h"

namespace outcore::dense {

/// Leaves the factors and the pivots in the same form as partial pivoting does.
template <class T>
void factor_by_tournament(Graph& graph, const Lu<T>& lu);

/// `Tournament::groups` for so many ranks.
Index groups_for(int ranks);

}  // namespace outcore::dense
