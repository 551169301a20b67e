#include "workloads/sparse/krylov/definite_diagonal.h"

#include "support/scalars.h"
#include "workloads/common/tiles.h"
#include "workloads/sparse/krylov/survey.h"

namespace outcore::sparse {
namespace {

/// Sets `diagonal`, which holds zeros, to the real parts. Returns the sign that most of them have.
template <class T>
double extract_diagonal(Runtime& runtime, const SparseMatrix& matrix,
                        const Matrix<double>& diagonal) {
  Graph graph = begin_survey(runtime, matrix);
  const auto majority = workload::temporary<Index>(runtime, graph, {1, 1}, {1, 1});
  for (const Piece& piece : matrix.pieces) {
    graph.task("diagonal", read(matrix.block(piece)), update(diagonal(piece.strip, 0)))
        .near(matrix.position_of(piece.strip))
        .cpu([&matrix, &piece](View<const std::byte> block, View<double> to) {
          matrix.for_each_entry<T>(piece, block.data, [&](std::uint32_t row, Index col, T value) {
            if (piece.row + row == col) to.data[piece.first_row + row] = std::real(value);
          });
        });
    if (&piece != &matrix.strip(piece.strip).back()) continue;
    graph.task("count signs", update(majority(0, 0)), read(diagonal(piece.strip, 0)))
        .cpu([](View<Index> count, View<const double> values) {
          for (const double value : std::span(values.data, values.rows))
            *count.data += value > 0 ? 1 : value < 0 ? -1 : 0;
        });
  }
  Index found = 0;
  graph.fetch(majority(0, 0), &found);
  graph.plan().run();
  return found < 0 ? -1 : 1;
}

/// Adds to `sums` the terms of the Schur complement whose columns lie in some of a piece's `tiles`.
template <class T>
void add_schur_terms(Graph& graph, const SparseMatrix& matrix, const Piece& piece,
                     std::span<const std::uint32_t> tiles, const Matrix<double>& diagonal,
                     const DefiniteDiagonal& sums) {
  std::vector<Block<double>> blocks;
  for (const std::uint32_t tile : tiles) blocks.push_back(diagonal(tile, 0));
  graph
      .task("Schur diagonal", read(matrix.block(piece)), read(diagonal(piece.strip, 0)),
            read(std::move(blocks)), update(sums.values(piece.strip, 0)))
      .near(matrix.position_of(piece.strip))
      .cpu([&matrix, &piece, tiles, sign = sums.sign](View<const std::byte> block,
                                                      View<const double> own,
                                                      Views<const double> others, View<double> to) {
        const Index side = matrix.blocking.tile.cols;
        matrix.for_each_entry<T>(piece, block.data, [&](std::uint32_t row, Index col, T value) {
          if (sign * own.data[piece.first_row + row] > 0) return;
          const auto slot = std::ranges::lower_bound(tiles, static_cast<std::uint32_t>(col / side));
          if (slot == tiles.end() || *slot != col / side) return;
          const double pivot = sign * others[slot - tiles.begin()].data[col % side];
          const double size = std::abs(value);
          if (pivot > 0) to.data[piece.first_row + row] += size / pivot * size;
        });
      });
}

}  // namespace

template <class T>
DefiniteDiagonal find_definite_diagonal(Runtime& runtime, const SparseMatrix& matrix,
                                        const Multiplier& multiplier) {
  const auto declare = [&] {
    return runtime.matrix<double>({matrix.blocking.size.rows, 1}, {matrix.blocking.tile.rows, 1});
  };
  const Matrix<double> diagonal = declare();
  const DefiniteDiagonal found{declare(), extract_diagonal<T>(runtime, matrix, diagonal)};
  // A tile of the diagonal may be twice as large as one of a vector.
  const std::size_t at_once = multiplier.most_slots() / 2;
  Graph graph = begin_survey(runtime, matrix);
  graph.discard(diagonal);
  for (Index strip = 0; strip < matrix.blocking.strips(); ++strip) {
    for (const Piece& piece : matrix.strip(strip)) {
      for (std::span tiles(piece.tiles); !tiles.empty();) {
        const std::size_t count = std::min(at_once, tiles.size());
        add_schur_terms<T>(graph, matrix, piece, tiles.first(count), diagonal, found);
        tiles = tiles.subspan(count);
      }
    }
    graph.task("definite diagonal", read(diagonal(strip, 0)), update(found.values(strip, 0)))
        .near(matrix.position_of(strip))
        .cpu([sign = found.sign](View<const double> own, View<double> to) {
          for (Index n = 0; n < to.rows; ++n) {
            const double element = sign * own.data[n];
            const double of_constraint = element - to.data[n];
            to.data[n] = element > 0 ? element : std::isnormal(of_constraint) ? of_constraint : -1;
          }
        });
  }
  graph.plan().run();
  return found;
}

#define OUTCORE_INSTANTIATE(T)                                                       \
  template DefiniteDiagonal find_definite_diagonal<T>(Runtime&, const SparseMatrix&, \
                                                      const Multiplier&);
OUTCORE_FOR_EACH_SCALAR(OUTCORE_INSTANTIATE)
#undef OUTCORE_INSTANTIATE

}  // namespace outcore::sparse
