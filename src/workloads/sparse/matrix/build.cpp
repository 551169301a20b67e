/// From sorted entries to pieces, in three graphs: where the strips begin, what each piece will
/// hold, and the pieces themselves.

#include <fmt/core.h>

#include <bit>

#include "outcore/error.h"
#include "support/numbers.h"
#include "support/scalars.h"
#include "workloads/sparse/matrix/sparse_matrix.h"

namespace outcore::sparse {
namespace {

using Access = SortedEntries::Access;

constexpr std::size_t most_diagonals = 64;
/// For each entry, as the bytes that a core moves in the same time.
constexpr double work_to_visit = 30;

/// Splits a column into its tile and its place there, without a division if it can.
class Columns {
 public:
  explicit Columns(const Blocking& blocking)
      : side_(static_cast<std::uint32_t>(blocking.tile.cols)),
        shift_(std::bit_width(side_ - 1)),
        shifts_(std::has_single_bit(side_) || blocking.col_tiles() == 1) {}

  std::uint32_t tile_of(std::uint64_t col) const {
    return shifts_ ? static_cast<std::uint32_t>(col) >> shift_
                   : static_cast<std::uint32_t>(col) / side_;
  }
  std::uint32_t index_of(std::uint64_t col, std::span<const std::uint32_t> slots) const {
    const std::uint32_t tile = tile_of(col);
    return slots[tile] << shift_ | (static_cast<std::uint32_t>(col) - tile * side_);
  }

 private:
  std::uint32_t side_;
  std::uint32_t shift_;
  bool shifts_;
};

/// The number of `offset` in a band. The one after the last found is tried first.
std::size_t find_diagonal(const std::vector<std::int32_t>& band, std::int32_t offset,
                          std::size_t last) {
  const std::size_t next = last + 1 < band.size() ? last + 1 : 0;
  if (next < band.size() && band[next] == offset) return next;
  return static_cast<std::size_t>(std::lower_bound(band.begin(), band.end(), offset) -
                                  band.begin());
}

/// Sets `row` and `rows` to those that have entries, and the two lists.
void survey(Piece& piece, const SortedEntries& entries, const Access& access,
            const Blocking& blocking, std::span<std::uint32_t> used) {
  const auto row_of = [&](std::uint64_t entry) {
    Index row = 0;
    entries.visit(entry, 1, access,
                  [&](const Entries& one) { row = static_cast<Index>(one.rows[0]); });
    return row;
  };
  piece.row = row_of(piece.first);
  piece.rows = static_cast<std::uint32_t>(row_of(piece.first + piece.entries - 1) + 1 - piece.row);
  if (blocking.value_bytes == 0 || blocking.has_lengths) return piece.tiles.push_back(0);

  const Columns columns(blocking);
  std::fill(used.begin(), used.end(), 0);
  std::vector<std::int32_t>& band = piece.band;
  std::size_t at = 0;
  entries.visit(piece.first, piece.entries, access, [&](const Entries& some) {
    for (Index n = 0; n < some.count; ++n) used[columns.tile_of(some.cols[n])] = 1;
    for (Index n = 0; n < some.count && band.size() <= most_diagonals; ++n) {
      const auto offset = static_cast<std::int32_t>(some.cols[n] - some.rows[n]);
      at = find_diagonal(band, offset, at);
      if (at == band.size() || band[at] != offset) band.insert(band.begin() + at, offset);
    }
  });
  piece.tiles.reserve(std::count(used.begin(), used.end(), 1));
  for (std::uint32_t tile = 0; tile < used.size(); ++tile) {
    if (used[tile] != 0) piece.tiles.push_back(tile);
  }
  if (band.size() > most_diagonals) band = std::vector<std::int32_t>();
}

/// Calls `visit(diagonal, begin, end, first column)` for each run of a band.
template <class Visit>
void for_each_run(const Piece& piece, const Blocking& blocking, const Visit& visit) {
  for (std::uint32_t diagonal = 0; diagonal < piece.band.size(); ++diagonal) {
    const Index origin = piece.row + piece.band[diagonal];
    const Index last = std::min(origin + piece.rows, blocking.size.cols);
    for (Index col = std::max<Index>(origin, 0), end = 0; col < last; col = end) {
      end = std::min(last, (col / blocking.tile.cols + 1) * blocking.tile.cols);
      visit(diagonal, static_cast<std::uint32_t>(col - origin),
            static_cast<std::uint32_t>(end - origin), col);
    }
  }
}

void choose_storage(Piece& piece, const Blocking& blocking) {
  PieceShape band = piece;
  band.diagonals = static_cast<std::uint32_t>(piece.band.size());
  std::vector<std::uint32_t> tiles;
  for_each_run(piece, blocking, [&](auto, auto, auto, Index col) {
    ++band.runs;
    tiles.push_back(static_cast<std::uint32_t>(col / blocking.tile.cols));
  });
  const auto bytes_of = [&](const PieceShape& shape) {
    return shape.bytes<One>() + shape.value_count() * blocking.value_bytes;
  };
  if (bytes_of(band) >= bytes_of(piece)) {
    piece.band = std::vector<std::int32_t>();
    return;
  }
  std::sort(tiles.begin(), tiles.end());
  piece.tiles.assign(tiles.begin(), std::unique(tiles.begin(), tiles.end()));
  static_cast<PieceShape&>(piece) = band;
}

/// Gives the empty rows to the pieces before them, or to the first of their strip.
void settle_rows(std::vector<Piece>& pieces, const Blocking& blocking) {
  for (std::size_t n = 0; n < pieces.size(); ++n) {
    Piece& piece = pieces[n];
    const Index top = piece.strip * blocking.tile.rows;
    Index end = std::min(top + blocking.tile.rows, blocking.size.rows);
    if (n + 1 < pieces.size() && pieces[n + 1].strip == piece.strip) {
      piece.is_continued = pieces[n + 1].continues = piece.row + piece.rows > pieces[n + 1].row;
      end = pieces[n + 1].row + (piece.is_continued ? 1 : 0);
    }
    if (n == 0 || pieces[n - 1].strip != piece.strip) piece.row = top;
    piece.first_row = static_cast<std::uint32_t>(piece.row - top);
    piece.rows = static_cast<std::uint32_t>(end - piece.row);
    choose_storage(piece, blocking);
  }
}

template <class T>
class Filler {
 public:
  Filler(const SparseFile& file, const SparseMatrix& matrix, const Piece& piece, std::byte* block,
         std::span<std::uint32_t> slots)
      : file_(file),
        piece_(piece),
        columns_(matrix.blocking),
        slots_(slots),
        values_(reinterpret_cast<T*>(block)),
        tables_(reinterpret_cast<std::uint32_t*>(block + piece.value_count() * stored_bytes<T>)) {
    for (std::uint32_t slot = 0; slot < piece.tiles.size(); ++slot) slots[piece.tiles[slot]] = slot;
    if (piece.diagonals == 0) return;
    std::fill_n(values_, piece.value_count(), T{});
    auto* run = reinterpret_cast<Run*>(tables_);
    for_each_run(piece, matrix.blocking, [&](auto diagonal, auto begin, auto end, Index col) {
      *run++ = {diagonal, begin, end, columns_.index_of(col, slots)};
    });
  }

  void add(const Entries& some) {
    const auto top = static_cast<std::uint64_t>(piece_.row);
    if (some.rows[0] < top || some.rows[some.count - 1] >= top + piece_.rows) {
      throw Error(ErrorKind::bad_input, file_.name + ": it was changed during the run");
    }
    if (piece_.diagonals > 0) return add_to_band(some);
    const Columns columns = columns_;
    std::uint32_t* indices = tables_ + piece_.rows + 1 + count_;
    std::uint32_t started = started_;
    const std::uint32_t first = std::exchange(count_, count_ + some.count);
    for (Index n = 0; n < some.count; ++n) {
      while (started <= some.rows[n] - top) tables_[started++] = first + n;
      indices[n] = columns.index_of(some.cols[n], slots_);
      if constexpr (stored_bytes<T> != 0) values_[first + n] = value_of(some, n);
    }
    started_ = started;
  }

  void finish() {
    if (piece_.diagonals == 0) std::fill(tables_ + started_, tables_ + piece_.rows + 1, count_);
  }

 private:
  void add_to_band(const Entries& some) {
    if constexpr (stored_bytes<T> != 0) {
      std::size_t at = 0;
      for (Index n = 0; n < some.count; ++n) {
        at = find_diagonal(piece_.band, static_cast<std::int32_t>(some.cols[n] - some.rows[n]), at);
        values_[piece_.place_in_band(at, some.rows[n] - piece_.row)] = value_of(some, n);
      }
    }
  }

  T value_of(const Entries& some, Index n) const {
    Wide<T> wide = some.width == 0 ? 1 : some.values[n * some.width];
    if constexpr (!is_real<T>) wide.imag(some.width == 2 ? some.values[2 * n + 1] : 0);
    const auto value = static_cast<T>(wide);
    if (!is_finite(value) && file_.values != EntryValues::lengths) refuse(some, n);
    return value;
  }

  [[noreturn]] void refuse(const Entries& some, Index n) const {
    throw Error(ErrorKind::bad_input,
                fmt::format("{}: the entry at row {}, column {} is too large for {} precision",
                            file_.name, some.rows[n] + file_.header().first_index,
                            some.cols[n] + file_.header().first_index,
                            sizeof(T) < sizeof(Wide<T>) ? "single" : "double"));
  }

  const SparseFile& file_;
  const Piece& piece_;
  Columns columns_;
  std::span<std::uint32_t> slots_;
  T* values_;
  std::uint32_t* tables_;
  std::uint32_t started_ = 0;  ///< Rows.
  std::uint32_t count_ = 0;
};

std::vector<Piece> find_pieces(Runtime& runtime, const SortedEntries& entries,
                               const Blocking& blocking) {
  const auto staging = scratch<std::byte>(SortedEntries::staging_bytes);
  std::vector<std::uint64_t> firsts(blocking.strips() + 1);
  {
    Graph graph(runtime);
    graph.task("cut", read(entries.held()), staging).for_host().cpu([&](auto held, auto buffer) {
      for (Index strip = 0; strip <= blocking.strips(); ++strip) {
        firsts[strip] = entries.first_of_row(strip * blocking.tile.rows, {held, buffer});
      }
    });
    graph.plan().run();
  }
  std::vector<Piece> pieces = cut_strips(blocking, firsts);
  Graph graph(runtime);
  graph.phase("surveying");
  graph.reserve(pieces.size() * (sizeof(Piece) + 8 * most_diagonals));
  for (Piece& piece : pieces) {
    if (piece.entries == 0) continue;
    graph.reserve(4 * std::min<std::uint64_t>(piece.entries, blocking.col_tiles()));
    graph
        .task("survey", read(entries.held()), staging, scratch<std::uint32_t>(blocking.col_tiles()))
        .touches(work_to_visit * piece.entries)
        .for_host()
        .cpu([&](auto held, auto buffer, auto used) {
          survey(piece, entries, {held, buffer}, blocking, used);
        });
  }
  graph.plan().run();
  settle_rows(pieces, blocking);
  return pieces;
}

}  // namespace

template <class T>
SparseMatrix build_matrix(Runtime& runtime, const SparseFile& file, const SortedEntries& entries,
                          const Blocking& blocking) {
  SparseMatrix matrix = declare_matrix(runtime, blocking, find_pieces(runtime, entries, blocking));
  Graph graph(runtime);
  graph.phase("blocking");
  graph.keep_order();
  graph.reserve(matrix.heap_bytes());
  for (const Piece& piece : matrix.pieces) {
    graph
        .task("fill", write(matrix.block(piece)), read(entries.held()),
              scratch<std::byte>(SortedEntries::staging_bytes),
              scratch<std::uint32_t>(blocking.col_tiles()))
        .touches(work_to_visit * piece.entries)
        .near(matrix.position_of(piece.strip))
        .cpu([&](View<std::byte> block, auto held, auto staging, auto slots) {
          Filler<T> filler(file, matrix, piece, block.data, slots);
          entries.visit(piece.first, piece.entries, {held, staging},
                        [&](const Entries& some) { filler.add(some); });
          filler.finish();
        });
  }
  graph.plan().run();
  return matrix;
}

#define OUTCORE_INSTANTIATE(T)                                                             \
  template SparseMatrix build_matrix<T>(Runtime&, const SparseFile&, const SortedEntries&, \
                                        const Blocking&);
OUTCORE_FOR_EACH_SCALAR(OUTCORE_INSTANTIATE)
OUTCORE_INSTANTIATE(One)
#undef OUTCORE_INSTANTIATE

}  // namespace outcore::sparse
