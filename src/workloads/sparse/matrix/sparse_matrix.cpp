#include "workloads/sparse/matrix/sparse_matrix.h"

#include <bit>

namespace outcore::sparse {

double SparseMatrix::position_of(Index number) const {
  const std::span<const Piece> own = strip(number);
  const auto twice_before =
      static_cast<double>(own.front().first + own.back().first + own.back().entries +
                          (2 * number + 1) * blocking.tile.rows);
  return twice_before / 2 / static_cast<double>(entries + blocking.strips() * blocking.tile.rows);
}

std::uint64_t SparseMatrix::heap_bytes() const {
  std::uint64_t sum = 0;
  for (const Piece& piece : pieces)
    sum += sizeof piece + 64 + 4 * (piece.tiles.size() + piece.band.size());
  return sum;
}

std::vector<Piece> cut_strips(const Blocking& blocking, std::span<const std::uint64_t> firsts) {
  std::vector<Piece> pieces;
  for (Index strip = 0; strip < blocking.strips(); ++strip) {
    std::uint64_t first = firsts[strip];
    const std::uint64_t end = firsts[strip + 1];
    const std::uint64_t count = (end - first + blocking.piece_entries - 1) / blocking.piece_entries;
    for (std::uint64_t left = std::max<std::uint64_t>(count, 1); left > 0; --left) {
      Piece& piece = pieces.emplace_back();
      piece.entries = static_cast<std::uint32_t>((end - first) / left);
      piece.shift = std::bit_width(static_cast<std::uint64_t>(blocking.tile.cols - 1));
      piece.strip = strip;
      piece.first = std::exchange(first, first + piece.entries);
    }
  }
  return pieces;
}

SparseMatrix declare_matrix(Runtime& runtime, const Blocking& blocking, std::vector<Piece> pieces) {
  std::vector<Index> lengths;
  std::vector<Index> first_pieces;
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
  for (const Piece& piece : pieces) {
    if (piece.strip == std::ssize(first_pieces)) first_pieces.push_back(std::ssize(lengths));
    lengths.push_back(
        static_cast<Index>(piece.bytes<One>() + piece.value_count() * blocking.value_bytes));
    entries += piece.entries;
    bytes += block_bytes(lengths.back() - 1);
  }
  first_pieces.push_back(std::ssize(lengths));
  return {blocking,
          std::move(pieces),
          std::move(first_pieces),
          runtime.swept<std::byte>(std::move(lengths)),
          entries,
          bytes};
}

SparseMatrix imagine_matrix(Runtime& runtime, const Blocking& blocking, std::uint64_t entries) {
  const auto rows = static_cast<double>(std::max<Index>(blocking.size.rows, 1));
  const double per_row = static_cast<double>(entries) / rows;
  std::vector<std::uint64_t> firsts;
  for (Index strip = 0; strip < blocking.strips(); ++strip) {
    firsts.push_back(
        static_cast<std::uint64_t>(per_row * static_cast<double>(strip * blocking.tile.rows)));
  }
  firsts.push_back(entries);
  std::vector<Piece> pieces = cut_strips(blocking, firsts);
  for (Piece& piece : pieces) {
    const auto tile = static_cast<double>(blocking.tile.rows);
    piece.rows = static_cast<std::uint32_t>(
        entries > 0 ? std::min(tile, piece.entries / per_row + 1) : tile);
    const Index middle = piece.strip * blocking.col_tiles() / blocking.strips();
    for (Index n = std::max<Index>(middle - 1, 0); n < std::min(middle + 2, blocking.col_tiles());
         ++n) {
      piece.tiles.push_back(static_cast<std::uint32_t>(n));
    }
  }
  return declare_matrix(runtime, blocking, std::move(pieces));
}

}  // namespace outcore::sparse
