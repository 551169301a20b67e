/// Incomplete LU factors with no fill (Saad, "Iterative Methods for Sparse Linear Systems", 2003,
/// §10.3) of the square block on the diagonal of each piece. Those of a Hermitian block are
/// Hermitian too. A row that spans pieces keeps only its diagonal.
#pragma once

#include "workloads/sparse/matrix/panel.h"
#include "workloads/sparse/matrix/sparse_matrix.h"

namespace outcore::sparse {

/// Whether the entry in a piece's `row` and the matrix's `col` is off the diagonal, and in the
/// block.
inline bool is_in_factors(const Piece& piece, Index row, Index col) {
  const Index first = piece.continues ? 1 : 0;
  const Index end = piece.rows - (piece.is_continued ? 1 : 0);
  col -= piece.row;
  return row != col && std::min(row, col) >= first && std::max(row, col) < end;
}

template <class T>
class IncompleteFactors {
 public:
  /// `counts` holds for each piece how many of its entries are in the factors.
  IncompleteFactors(Runtime& runtime, const SparseMatrix& matrix,
                    std::vector<std::uint32_t> counts);

  std::uint64_t bytes() const { return bytes_; }
  /// `inverse` is that of the diagonal. With `definite`, all pivots come out positive.
  void factor(Graph& graph, const Matrix<T>& inverse, bool definite) const;
  void substitute(Graph& graph, Index strip, Block<T> from, Block<T> to, const Panel* panel) const;

 private:
  const SparseMatrix& matrix_;
  std::vector<std::uint32_t> counts_;
  std::uint64_t bytes_ = 0;
  Matrix<std::byte> blocks_;
};

}  // namespace outcore::sparse
