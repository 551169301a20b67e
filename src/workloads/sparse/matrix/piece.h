/// A block of a sparse matrix, as kernels see it. CUDA device code includes this too.
///
/// Vectors are cut into tiles, and the rows that belong to one tile are a *strip*. A strip is cut
/// into *pieces* with equal numbers of entries, wherever that falls, so a long row spans several.
/// A piece lists the tiles that its columns lie in, and an entry's index is the tile's *slot* in
/// that list, followed by `shift` bits of its place in the tile.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "outcore/view.h"

namespace outcore::sparse {

/// The values of a graph: all are 1, and none is stored.
struct One {};

template <class T>
constexpr std::size_t stored_bytes = std::is_same_v<T, One> ? 0 : sizeof(T);

/// The rows of a banded piece whose elements on one diagonal lie in one tile.
struct Run {
  std::uint32_t diagonal;
  std::uint32_t begin;
  std::uint32_t end;
  std::uint32_t index;  ///< Of the element in row `begin`.
};

/// A piece is stored as compressed rows, or, where that is smaller, as a band: a few whole
/// diagonals, with no indices.
struct PieceShape {
  /// A band holds that many rows of each diagonal in turn.
  static constexpr std::uint32_t band_rows = 128;

  std::uint32_t first_row = 0;  ///< In its strip.
  std::uint32_t rows = 0;
  std::uint32_t entries = 0;
  std::uint32_t diagonals = 0;  ///< None unless it is a band.
  std::uint32_t runs = 0;
  std::uint32_t shift = 0;
  bool continues = false;  ///< Its first row began in the piece before.

  constexpr std::size_t value_count() const {
    const std::size_t padded = (rows + band_rows - 1) / band_rows * band_rows;
    return diagonals > 0 ? padded * diagonals : entries;
  }
  template <class T>
  constexpr std::size_t bytes() const {
    return value_count() * stored_bytes<T> +
           (diagonals > 0 ? runs * sizeof(Run) : 4 * (std::size_t{rows} + 1 + entries));
  }
  constexpr std::size_t place_in_band(std::uint32_t diagonal, std::uint32_t row) const {
    return (std::size_t{row / band_rows} * diagonals + diagonal) * band_rows + row % band_rows;
  }
};

/// Rows count from the piece's first, and a row's indices rise.
template <class T>
struct PieceView : PieceShape {
  constexpr PieceView(const PieceShape& shape, const std::byte* block)
      : PieceShape(shape),
        values(static_cast<const T*>(static_cast<const void*>(block))),
        tables_(block + shape.value_count() * stored_bytes<T>) {}

  constexpr const std::uint32_t* offsets() const {
    return static_cast<const std::uint32_t*>(tables_);
  }
  constexpr const std::uint32_t* indices() const { return offsets() + rows + 1; }
  constexpr const Run* run_list() const { return static_cast<const Run*>(tables_); }
  constexpr std::uint32_t mask() const { return (1U << shift) - 1; }

  const T* values;

 private:
  const void* tables_;
};

/// y = piece · x, or y += that. x is the tiles of some of the piece's slots.
struct Product {
  static constexpr std::uint32_t most_slots = 256;

  PieceShape shape;
  std::uint32_t first_slot = 0;
  bool takes_all_slots = true;
  bool has_values = true;
};

}  // namespace outcore::sparse
