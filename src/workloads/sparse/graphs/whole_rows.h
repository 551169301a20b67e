#pragma once

#include "workloads/sparse/graphs/job.h"

namespace outcore::sparse {

/// The rows that begin in one piece, whole: the last may go on in the pieces after it.
class WholeRows {
 public:
  WholeRows(const Piece& first, Views<const std::byte> blocks) : first_(first), blocks_(blocks) {}

  static std::vector<Block<std::byte>> blocks_of(const SparseMatrix& matrix, const Piece& first) {
    std::vector blocks{matrix.block(first)};
    for (const Piece* piece = &first;
         piece->is_continued && (piece == &first || piece->rows == 1);) {
      blocks.push_back(matrix.block(*++piece));
    }
    return blocks;
  }
  static bool has_any(const Piece& piece) { return piece.rows > (piece.continues ? 1 : 0); }

  Index begin() const { return first_.row + (first_.continues ? 1 : 0); }
  Index end() const { return first_.row + first_.rows; }

  /// Until `visit` returns false.
  template <class Visit>
  void for_each_neighbour(Index vertex, const Visit& visit) const {
    for (Index n = 0; n < (vertex + 1 == end() ? blocks_.size() : 1); ++n) {
      const Piece& piece = (&first_)[n];
      for (const Vertex other : neighbours({piece, blocks_[n].data}, vertex - piece.row)) {
        if (!visit(other)) return;
      }
    }
  }

 private:
  const Piece& first_;
  Views<const std::byte> blocks_;
};

}  // namespace outcore::sparse
