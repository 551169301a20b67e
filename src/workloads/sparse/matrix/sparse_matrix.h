#pragma once

#include <span>
#include <vector>

#include "support/numbers.h"
#include "workloads/sparse/matrix/blocking.h"
#include "workloads/sparse/matrix/piece.h"

namespace outcore::sparse {

struct Piece : PieceShape {
  Index strip = 0;
  Index row = 0;            ///< Its first, in the matrix.
  std::uint64_t first = 0;  ///< Its first entry, in the matrix.
  bool is_continued = false;
  std::vector<std::uint32_t> tiles;  ///< By slot.
  std::vector<std::int32_t> band;    ///< Column minus row, for each diagonal.
};

/// Every row is in some piece, and every strip has at least one.
struct SparseMatrix {
  Blocking blocking;
  std::vector<Piece> pieces;
  std::vector<Index> first_pieces;  ///< Of each strip, and then the end.
  Matrix<std::byte> blocks;
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;

  Block<std::byte> block(const Piece& piece) const { return blocks(&piece - pieces.data(), 0); }
  std::span<const Piece> strip(Index number) const {
    return {pieces.data() + first_pieces[number], pieces.data() + first_pieces[number + 1]};
  }
  /// For `Task::near`: devices share the strips by their entries and rows.
  double position_of(Index strip) const;
  /// What its lists take, for `Graph::reserve`.
  std::uint64_t heap_bytes() const;

  /// Calls `visit(row in the piece, column, value)` for each entry that is not zero. Those of one
  /// row come together, by rising column. `begin` and `end` limit the rows.
  template <class T, class Visit>
  void for_each_entry(const Piece& piece, const std::byte* block, const Visit& visit,
                      std::uint32_t begin = 0, std::uint32_t end = UINT32_MAX) const {
    const PieceView<T> view(piece, block);
    for (std::uint32_t row = begin; row < std::min(end, piece.rows); ++row) {
      for (std::uint32_t n = 0; n < piece.diagonals; ++n) {
        const T value = view.values[piece.place_in_band(n, row)];
        if (value != T{}) visit(row, piece.row + row + piece.band[n], value);
      }
      if (piece.diagonals > 0) continue;
      for (std::uint32_t n = view.offsets()[row]; n < view.offsets()[row + 1]; ++n) {
        const std::uint32_t index = view.indices()[n];
        if (view.values[n] == T{}) continue;
        visit(row, piece.tiles[index >> piece.shift] * blocking.tile.cols + (index & view.mask()),
              view.values[n]);
      }
    }
  }
};

/// Runs the graphs that cut `entries` into pieces of T, which may be `One`.
template <class T>
SparseMatrix build_matrix(Runtime& runtime, const SparseFile& file, const SortedEntries& entries,
                          const Blocking& blocking);

/// For a dry run: equal rows, whose columns are near the diagonal.
SparseMatrix imagine_matrix(Runtime& runtime, const Blocking& blocking, std::uint64_t entries);

/// Finishes a list of pieces whose shapes are known.
SparseMatrix declare_matrix(Runtime& runtime, const Blocking& blocking, std::vector<Piece> pieces);

/// Cuts each strip into pieces, given the number of entries before each and then the end.
std::vector<Piece> cut_strips(const Blocking& blocking, std::span<const std::uint64_t> firsts);

}  // namespace outcore::sparse
