/// Products of sparse matrices, row by row (Gustavson, ACM Trans. Math. Softw. 4, 1978).
#pragma once

#include "workloads/sparse/multigrid/slabs.h"

namespace outcore::sparse {

struct ProductRules {
  /// Whether the columns of each row must rise, as they must in a left factor.
  bool sorts = true;
  std::uint64_t most_entries = UINT64_MAX;
};

/// It has the slabs of `left`. There is none if it would have too many entries.
std::optional<SlabMatrix> product_of(const SetupContext& context, const SlabMatrix& left,
                                     const SlabMatrix& right, const ProductRules& rules = {});

/// One damped step of Jacobi's method on each column of a matrix.
struct Damping {
  double weight;
  /// An entry below this share of the largest beside its row's diagonal is moved to the diagonal.
  double weak_share;
};

/// (I − weight · D⁻¹ · a) · tentative. A row of `a` that is far longer than the others would make
/// the next level dense, and so counts as empty.
SlabMatrix smoothed(const SetupContext& context, const SlabMatrix& a, const SlabMatrix& tentative,
                    const Damping& damping);

/// In slabs of `height` rows, whose columns rise.
SlabMatrix transposed(const SetupContext& context, const SlabMatrix& matrix, Index height);

}  // namespace outcore::sparse
