#include "workloads/sparse/krylov/ilu.h"

#include "outcore/error.h"
#include "support/numbers.h"
#include "support/scalars.h"

namespace outcore::sparse {
namespace {

/// One block's factors, as compressed rows without the diagonal. L has ones there.
template <class T>
struct Factors {
  Factors(const Piece& piece, std::uint32_t count, const std::byte* block)
      : rows(piece.rows),
        first(piece.continues ? 1 : 0),
        pivots(reinterpret_cast<T*>(const_cast<std::byte*>(block))),
        values(pivots + rows),
        offsets(reinterpret_cast<std::uint32_t*>(values + count)),
        uppers(offsets + rows + 1),
        cols(uppers + rows) {}

  static Index bytes(const Piece& piece, std::uint32_t count) {
    return Index{piece.rows} * (sizeof(T) + 8) + Index{count} * (sizeof(T) + 4) + 4;
  }

  std::uint32_t rows;
  std::uint32_t first;  ///< The piece before has the rows above it.
  T* pivots;            ///< Inverted, once they are final.
  T* values;
  std::uint32_t* offsets;
  std::uint32_t* uppers;  ///< Where each row passes the diagonal.
  std::uint32_t* cols;
};

template <class T>
void fill(const Factors<T>& to, const SparseMatrix& matrix, const Piece& piece,
          const std::byte* block) {
  std::fill_n(to.offsets, 2 * to.rows + 1, 0);
  std::uint32_t count = 0;
  matrix.for_each_entry<T>(piece, block, [&](std::uint32_t row, Index col, T value) {
    if (!is_in_factors(piece, row, col)) return;
    to.values[count] = value;
    to.cols[count++] = static_cast<std::uint32_t>(col - piece.row);
    ++to.offsets[row + 1];
    to.uppers[row] += col - piece.row < row ? 1 : 0;
  });
  for (std::uint32_t row = 0; row < to.rows; ++row) {
    to.offsets[row + 1] += to.offsets[row];
    to.uppers[row] += to.offsets[row];
  }
}

/// With the diagonal moved away from zero by `shift` (Manteuffel, Math. Comp. 34, 1980). Returns
/// false at a pivot that will not do. `places` is zero throughout, before and after.
template <class T>
bool eliminate(const Factors<T>& lu, const T* inverse, double shift, bool definite,
               std::span<std::uint32_t> places) {
  const double least = std::sqrt(epsilon_of(scalar_of<T>()));
  for (std::uint32_t row = lu.first; row < lu.rows; ++row) {
    const T diagonal = T{1} / inverse[row];
    double scale = std::abs(diagonal);
    for (std::uint32_t n = lu.offsets[row]; n < lu.offsets[row + 1]; ++n) {
      places[lu.cols[n]] = n + 1;
      if (!definite) scale = std::max<double>(scale, std::abs(lu.values[n]));
    }
    T pivot = diagonal * static_cast<T>(1 + shift * scale / std::abs(diagonal));
    for (std::uint32_t n = lu.offsets[row]; n < lu.uppers[row]; ++n) {
      const std::uint32_t above = lu.cols[n];
      const T factor = lu.values[n] = times(lu.values[n], lu.pivots[above]);
      for (std::uint32_t m = lu.uppers[above]; m < lu.offsets[above + 1]; ++m) {
        if (lu.cols[m] == row) pivot -= times(factor, lu.values[m]);
        if (const std::uint32_t place = places[lu.cols[m]])
          lu.values[place - 1] -= times(factor, lu.values[m]);
      }
    }
    for (std::uint32_t n = lu.offsets[row]; n < lu.offsets[row + 1]; ++n) places[lu.cols[n]] = 0;
    const double size = definite ? std::real(pivot) : std::abs(pivot);
    if (!(size > least * scale) || !is_finite(pivot)) return false;
    lu.pivots[row] = T{1} / (definite ? T{std::real(pivot)} : pivot);
  }
  return true;
}

template <class T>
void solve_with(const Factors<T>& lu, const T* from, T* to) {
  const auto less = [&](T sum, std::uint32_t begin, std::uint32_t end) {
    for (std::uint32_t n = begin; n < end; ++n) sum -= times(lu.values[n], to[lu.cols[n]]);
    return sum;
  };
  for (std::uint32_t row = lu.first; row < lu.rows; ++row)
    to[row] = less(from[row], lu.offsets[row], lu.uppers[row]);
  for (std::uint32_t row = lu.rows; row-- > lu.first;) {
    to[row] = times(less(to[row], lu.uppers[row], lu.offsets[row + 1]), lu.pivots[row]);
  }
}

}  // namespace

template <class T>
IncompleteFactors<T>::IncompleteFactors(Runtime& runtime, const SparseMatrix& matrix,
                                        std::vector<std::uint32_t> counts)
    : matrix_(matrix), counts_(std::move(counts)), blocks_([&] {
        std::vector<Index> lengths;
        for (std::size_t n = 0; n < counts_.size(); ++n) {
          bytes_ += block_bytes(
              lengths.emplace_back(Factors<T>::bytes(matrix.pieces[n], counts_[n])) - 1);
        }
        return runtime.swept<std::byte>(std::move(lengths));
      }()) {}

template <class T>
void IncompleteFactors<T>::factor(Graph& graph, const Matrix<T>& inverse, bool definite) const {
  for (const Piece& piece : matrix_.pieces) {
    const Index n = &piece - matrix_.pieces.data();
    graph
        .task("factor", write(blocks_(n, 0)), read(matrix_.block(piece)),
              read(inverse(piece.strip, 0)), scratch<std::uint32_t>(matrix_.blocking.tile.rows))
        .near(matrix_.position_of(piece.strip))
        .cpu([this, &piece, n, definite](View<std::byte> to, auto from, View<const T> diagonal,
                                         auto places) {
          const Factors<T> lu(piece, counts_[n], to.data);
          std::fill(places.begin(), places.end(), 0);
          // A shift above the length of the rows makes the diagonal dominant.
          for (double shift = 0; shift < 0x1p40; shift = std::max(2 * shift, 0x1p-10)) {
            fill(lu, matrix_, piece, from.data);
            if (eliminate(lu, diagonal.data + piece.first_row, shift, definite, places)) return;
          }
          throw SolveError("the incomplete factors overflow; try --preconditioner jacobi");
        });
  }
}

template <class T>
void IncompleteFactors<T>::substitute(Graph& graph, Index strip, Block<T> from, Block<T> to,
                                      const Panel* panel) const {
  for (const Piece& piece : matrix_.strip(strip)) {
    const Index n = &piece - matrix_.pieces.data();
    graph.task("substitute", read(blocks_(n, 0)), read(from), update(to))
        .touches(2.0 * static_cast<double>(Factors<T>::bytes(piece, counts_[n])))
        .near(matrix_.position_of(strip))
        .cpu([&piece, count = counts_[n], panel](View<const std::byte> block, View<const T> r,
                                                 View<T> z) {
          panel->for_each_active([&](Index column) {
            solve_with(Factors<T>(piece, count, block.data), column_of(r, column) + piece.first_row,
                       column_of(z, column) + piece.first_row);
          });
        });
  }
}

#define OUTCORE_INSTANTIATE(T) template class IncompleteFactors<T>;
OUTCORE_FOR_EACH_SCALAR(OUTCORE_INSTANTIATE)
#undef OUTCORE_INSTANTIATE

}  // namespace outcore::sparse
