#include "workloads/sparse/multigrid/conversion.h"

#include <bit>

#include "support/scalars.h"
#include "workloads/common/tiles.h"

namespace outcore::sparse {
namespace {

/// The pieces that hold some of those rows.
std::span<const Piece> pieces_with(const SparseMatrix& matrix, Index first, Index rows) {
  const auto begin = std::ranges::partition_point(
      matrix.pieces, [&](const Piece& piece) { return piece.row + piece.rows <= first; });
  const auto end = std::ranges::partition_point(
      matrix.pieces, [&](const Piece& piece) { return piece.row < first + rows; });
  return {begin, end};
}

/// The tiles in which the rows and the columns of those pieces lie.
std::vector<std::uint32_t> tiles_of(std::span<const Piece> pieces) {
  std::vector<std::uint32_t> tiles;
  for (const Piece& piece : pieces) {
    tiles.insert(tiles.end(), piece.tiles.begin(), piece.tiles.end());
    tiles.push_back(static_cast<std::uint32_t>(piece.strip));
  }
  std::ranges::sort(tiles);
  tiles.erase(std::unique(tiles.begin(), tiles.end()), tiles.end());
  return tiles;
}

/// Calls `visit(row in the slab, column, real part)` for the entries of a slab.
template <class T, class Visit>
void for_each_real(const SparseMatrix& matrix, Views<const std::byte> blocks,
                   const SlabWriter& slab, const Visit& visit) {
  Index n = 0;
  for (const Piece& piece : pieces_with(matrix, slab.first(), slab.rows())) {
    const Index shift = piece.row - slab.first();
    const auto visit_real = [&](std::uint32_t row, Index col, T value) {
      if (std::real(value) != 0) visit(row + shift, col, double{std::real(value)});
    };
    matrix.for_each_entry<T>(piece, blocks[n++].data, visit_real,
                             static_cast<std::uint32_t>(std::max<Index>(-shift, 0)),
                             static_cast<std::uint32_t>(slab.rows() - shift));
  }
}

/// The tiles of the definite diagonal follow the pieces in `blocks`.
template <class T>
void fill_definite(const SparseMatrix& matrix, Views<const std::byte> blocks, double sign,
                   SlabWriter& writer) {
  const std::span<const Piece> pieces = pieces_with(matrix, writer.first(), writer.rows());
  std::vector<const double*> tiles(matrix.blocking.strips());
  Index n = std::ssize(pieces);
  for (const std::uint32_t tile : tiles_of(pieces))
    tiles[tile] = reinterpret_cast<const double*>(blocks[n++].data);
  const auto diagonal_at = [&, side = matrix.blocking.tile.rows](Index row) {
    return tiles[row / side][row % side];
  };
  Index next = 0;
  const auto add_constraints_up_to = [&](Index last) {
    for (; next <= last; ++next) {
      writer.go_to(next);
      const double value = diagonal_at(writer.first() + next);
      if (value < 0) writer.append(static_cast<std::uint32_t>(writer.first() + next), -value);
    }
  };
  for_each_real<T>(matrix, blocks, writer, [&](Index row, Index col, double value) {
    add_constraints_up_to(row);
    if (diagonal_at(writer.first() + row) > 0 && diagonal_at(col) > 0)
      writer.append(static_cast<std::uint32_t>(col), sign * value);
  });
  add_constraints_up_to(writer.rows() - 1);
}

/// Pieces of whole rows, whose entries and tiles are not known yet. One ends where its strip does,
/// or with the slab that has made it large enough.
std::vector<Piece> outline_pieces(const SlabMatrix& matrix, const Blocking& blocking,
                                  std::uint64_t enough) {
  std::vector<Piece> pieces;
  for (Index row = 0; row < matrix.size.rows;) {
    Piece& piece = pieces.emplace_back();
    piece.strip = row / blocking.tile.rows;
    piece.row = row;
    piece.first_row = static_cast<std::uint32_t>(row % blocking.tile.rows);
    piece.shift = std::bit_width(static_cast<std::uint64_t>(blocking.tile.cols - 1));
    const Index end = std::min((piece.strip + 1) * blocking.tile.rows, matrix.size.rows);
    for (std::uint64_t entries = 0; row < end && entries < enough;) {
      entries += matrix.slabs[row / matrix.height].summary.entries;
      row = std::min(end, (row / matrix.height + 1) * matrix.height);
    }
    piece.rows = static_cast<std::uint32_t>(row - piece.row);
  }
  return pieces;
}

/// `found` gets a bit for each tile of the columns, after the number of entries.
void survey_piece(Graph& graph, const SlabMatrix& matrix, const Blocking& blocking, Piece& piece,
                  Block<std::uint32_t> found) {
  graph.task("survey piece", read(slabs_with(matrix, piece.row, piece.rows)), write(found))
      .near(matrix.position_of(piece.row / matrix.height))
      .cpu([first = piece.row, rows = piece.rows,
            side = static_cast<std::uint32_t>(blocking.tile.cols)](Views<const std::byte> slabs,
                                                                   View<std::uint32_t> to) {
        std::fill_n(to.data, to.cols, 0);
        std::uint32_t start = UINT32_MAX - side;
        for_each_row(slabs, first, rows, [&](const SlabView& slab, Index row, Index) {
          to.data[0] += slab.length_of(row);
          slab.for_each_in(row, [&](std::uint32_t col, double) {
            if (col - start < side) return;
            start = col / side * side;
            to.data[1 + col / side / 32] |= 1U << (col / side % 32);
          });
        });
      });
  graph.task("note piece", read(found)).for_host().cpu([&piece](View<const std::uint32_t> from) {
    piece.entries = from.data[0];
    piece.tiles.clear();
    for (std::uint32_t tile = 0; tile < 32 * (from.cols - 1); ++tile) {
      if ((from.data[1 + tile / 32] >> (tile % 32) & 1U) != 0) piece.tiles.push_back(tile);
    }
  });
}

template <class T>
void fill_piece(const Piece& piece, std::uint32_t side, Views<const std::byte> slabs,
                std::byte* block, std::span<std::uint32_t> shifts) {
  // An index is its column plus the shift of its tile.
  for (std::uint32_t slot = 0; slot < piece.tiles.size(); ++slot)
    shifts[piece.tiles[slot]] = (slot << piece.shift) - piece.tiles[slot] * side;
  auto* values = reinterpret_cast<T*>(block);
  auto* offsets = reinterpret_cast<std::uint32_t*>(values + piece.entries);
  std::uint32_t* indices = offsets + piece.rows + 1;
  std::uint32_t count = 0;
  for_each_row(slabs, piece.row, piece.rows, [&](const SlabView& slab, Index row, Index own) {
    offsets[own] = count;
    slab.for_each_in(row, [&](std::uint32_t col, double value) {
      values[count] = static_cast<T>(Wide<T>(value));
      indices[count++] = col + shifts[col / side];
    });
  });
  offsets[piece.rows] = count;
}

}  // namespace

std::vector<Block<std::byte>> slabs_with(const SlabMatrix& matrix, Index first, Index rows) {
  std::vector<Block<std::byte>> blocks;
  for (Index slab = first / matrix.height; slab * matrix.height < first + rows; ++slab)
    blocks.push_back(matrix.slabs[slab].block);
  return blocks;
}

SlabMatrix slabs_of(const SetupContext& context, const SparseMatrix& matrix, Scalar scalar,
                    Index height, const std::optional<DefiniteDiagonal>& diagonal) {
  const auto inputs = [&](Index slab) {
    const Index first = slab * height;
    const Index end = std::min(first + height, matrix.blocking.size.rows);
    const std::span<const Piece> pieces = pieces_with(matrix, first, end - first);
    SlabInputs found{.own = {}, .weight = 0};
    for (const Piece& piece : pieces) {
      found.own.push_back(matrix.block(piece));
      const Index shared = std::min(end, piece.row + piece.rows) - std::max(first, piece.row);
      found.weight += static_cast<double>(shared * piece.entries) / piece.rows;
    }
    if (!diagonal) return found;
    for (const std::uint32_t tile : tiles_of(pieces))
      found.own.push_back(untyped(diagonal->values(tile, 0)));
    return found;
  };
  const auto fill = [&](const SlabViews& views, SlabWriter& writer) {
    with_scalar(scalar, [&]<class T>(T) {
      if (diagonal) return fill_definite<T>(matrix, views.own, diagonal->sign, writer);
      for_each_real<T>(matrix, views.own, writer, [&](Index row, Index col, double value) {
        writer.go_to(row);
        writer.append(static_cast<std::uint32_t>(col), value);
      });
    });
  };
  return make_slabs(context, {"cut slabs", matrix.blocking.size, height, inputs, fill});
}

SparseMatrix pieces_of(const SetupContext& context, const SlabMatrix& matrix, Scalar scalar,
                       Extent tile) {
  Blocking blocking(context.runtime, matrix.size, bytes_of(scalar), std::nullopt);
  blocking.tile = tile;
  std::vector<Piece> pieces = outline_pieces(matrix, blocking, context.slab_entries / 4 * 3);
  context.run([&](Graph& graph) {
    const Index words = 2 + blocking.col_tiles() / 32;
    const auto found = workload::temporary<std::uint32_t>(context.runtime, graph,
                                                          {std::ssize(pieces), words}, {1, words});
    for (Index n = 0; n < std::ssize(pieces); ++n)
      survey_piece(graph, matrix, blocking, pieces[n], found(n, 0));
  });
  std::uint64_t entries = 0;
  blocking.piece_entries = 1;
  for (Piece& piece : pieces) {
    piece.first = std::exchange(entries, entries + piece.entries);
    blocking.piece_entries = std::max<std::uint64_t>(blocking.piece_entries, piece.entries);
  }
  SparseMatrix result = declare_matrix(context.runtime, blocking, std::move(pieces));
  context.run([&](Graph& graph) {
    graph.reserve(result.heap_bytes());
    for (const Piece& piece : result.pieces) {
      graph
          .task("fill piece", write(result.block(piece)),
                read(slabs_with(matrix, piece.row, piece.rows)),
                scratch<std::uint32_t>(blocking.col_tiles()))
          .near(result.position_of(piece.strip))
          .cpu([&piece, scalar, side = static_cast<std::uint32_t>(tile.cols)](
                   View<std::byte> block, Views<const std::byte> slabs, auto shifts) {
            with_scalar(scalar,
                        [&]<class T>(T) { fill_piece<T>(piece, side, slabs, block.data, shifts); });
          });
    }
  });
  return result;
}

}  // namespace outcore::sparse
