/// Between the pieces that products with vectors take, and the slabs that the set-up takes.
#pragma once

#include "workloads/sparse/krylov/definite_diagonal.h"
#include "workloads/sparse/multigrid/slabs.h"

namespace outcore::sparse {

/// The real part of a matrix of `scalar`. With a `diagonal` it is multiplied by the sign of that,
/// and all that is left of a constraint's row and column is its element of that diagonal.
SlabMatrix slabs_of(const SetupContext& context, const SparseMatrix& matrix, Scalar scalar,
                    Index height, const std::optional<DefiniteDiagonal>& diagonal);

/// Pieces of `scalar`, for vectors in tiles of `tile`. The columns of each row must rise.
SparseMatrix pieces_of(const SetupContext& context, const SlabMatrix& matrix, Scalar scalar,
                       Extent tile);

/// The slabs that hold some of those rows.
std::vector<Block<std::byte>> slabs_with(const SlabMatrix& matrix, Index first, Index rows);

/// Calls `visit(slab, its row, row − first)` for those rows of such slabs.
template <class Visit>
void for_each_row(Views<const std::byte> slabs, Index first, Index rows, const Visit& visit) {
  for (Index n = 0; n < slabs.size(); ++n) {
    const SlabView slab(slabs[n]);
    const Index end = std::min(first + rows, slab.first + slab.rows);
    for (Index row = std::max(first, slab.first); row < end; ++row)
      visit(slab, row - slab.first, row - first);
  }
}

}  // namespace outcore::sparse
