#include "workloads/sparse/krylov/scaling.h"

#include "support/scalars.h"
#include "support/split_mix.h"
#include "workloads/common/tiles.h"
#include "workloads/sparse/krylov/survey.h"

namespace outcore::sparse {
namespace {

/// Within √2 of the magnitude, and much cheaper.
template <class T>
double rough_magnitude(T value) {
  return std::max<double>(std::abs(std::real(value)), std::abs(std::imag(value)));
}

struct RowSoFar {
  Index row;
  double size;
  double sum;
  double diagonal;
  double signed_sum;  ///< Of the real and the imaginary parts.
  double smallest;    ///< Of those that are not zero.

  Balance balance() const {
    if (size == 0) return {};
    // The large entries cancel with their signs, or with that of the diagonal against the others.
    const double rest =
        std::max(smallest, std::min(std::abs(signed_sum), std::abs(2 * diagonal - sum)));
    const bool is_tie = rest * Balance::slack * Balance::slack < size;
    return {1,
            size,
            size,
            sum / size,
            diagonal > 0 && diagonal * Balance::slack < size,
            is_tie ? size : 0,
            is_tie ? size / rest : 0,
            is_tie ? 0 : 1,
            is_tie ? 0 : std::ilogb(size)};
  }
};

Balance joined(const Balance& a, const Balance& b) {
  if (a.most == 0 || b.most == 0) return a.most == 0 ? b : a;
  return {a.rows + b.rows,
          std::min(a.least, b.least),
          std::max(a.most, b.most),
          std::max(a.scaled_norm, b.scaled_norm),
          a.has_weak_diagonal || b.has_weak_diagonal,
          std::max(a.tie_size, b.tie_size),
          std::max(a.tie_ratio, b.tie_ratio),
          a.other_rows + b.other_rows,
          a.sum_of_exponents + b.sum_of_exponents};
}

/// Element `row` of a random vector, divided by the square root of the diagonal.
template <class T>
T scaled_probe(std::uint64_t probe, Index row, T inverse) {
  const std::uint64_t bits = random_bits_at(probe, static_cast<std::uint64_t>(row));
  const double size = 1 + static_cast<double>(bits >> 12U) * 0x1p-52;
  using Real = decltype(std::real(inverse));
  return static_cast<Real>((bits % 2 == 0 ? size : -size) * std::sqrt(rough_magnitude(inverse)));
}

struct BilinearForm {
  std::complex<double> sum;
  double squares;
};

/// uᵀ·A·v for the probes of these numbers.
template <class T>
BilinearForm form_of_probes(Runtime& runtime, const SparseMatrix& matrix,
                            const Multiplier& multiplier, const Matrix<T>& inverse,
                            std::uint64_t left, std::uint64_t right) {
  Graph graph = begin_survey(runtime, matrix);
  const auto [size, tile] = inverse.tiling();
  const Index strips = matrix.blocking.strips();
  const auto v = workload::temporary<T>(runtime, graph, size, tile);
  const auto product = workload::temporary<Wide<T>>(runtime, graph, size, tile);
  const auto forms = workload::temporary<BilinearForm>(runtime, graph, {strips + 1, 1}, {1, 1});
  for (Index strip = 0; strip < strips; ++strip) {
    graph.task("probe", read(inverse(strip, 0)), write(v(strip, 0)))
        .near(matrix.position_of(strip))
        .cpu([right, top = strip * tile.rows](View<const T> scales, View<T> to) {
          for (Index n = 0; n < to.rows; ++n)
            to.data[n] = scaled_probe(right, top + n, scales.data[n]);
        });
  }
  for (Index strip = 0; strip < strips; ++strip) {
    multiplier.record(graph, strip, v, 0, product(strip, 0), false);
    graph.task("form", read(inverse(strip, 0)), read(product(strip, 0)), update(forms(strip, 0)))
        .near(matrix.position_of(strip))
        .cpu([left, top = strip * tile.rows](View<const T> scales, View<const Wide<T>> av,
                                             View<BilinearForm> to) {
          for (Index n = 0; n < av.rows; ++n) {
            const Wide<T> term = av.data[n] * Wide<T>(scaled_probe(left, top + n, scales.data[n]));
            to.data->sum += term;
            to.data->squares += std::norm(term);
          }
        });
    graph.task("sum", update(forms(strips, 0)), read(forms(strip, 0)))
        .cpu([](View<BilinearForm> to, View<const BilinearForm> from) {
          *to.data = {to.data->sum + from.data->sum, to.data->squares + from.data->squares};
        });
  }
  BilinearForm form{};
  graph.fetch(forms(strips, 0), &form);
  graph.plan().run();
  return form;
}

}  // namespace

template <class T>
struct BalanceSurvey<T>::Strip {
  Balance of_whole_rows;
  RowSoFar last;
};

template <class T>
BalanceSurvey<T>::BalanceSurvey(Runtime& runtime, Graph& graph, const SparseMatrix& matrix)
    : graph_(graph),
      matrix_(matrix),
      strips_(workload::temporary<Strip>(runtime, graph, {matrix.blocking.strips(), 1}, {1, 1})),
      total_(workload::temporary<Balance>(runtime, graph, {1, 1}, {1, 1})) {}

template <class T>
void BalanceSurvey<T>::add(const Piece& piece) {
  const Block<Strip> strip = strips_(piece.strip, 0);
  graph_.task("balance", read(matrix_.block(piece)), update(strip))
      .near(matrix_.position_of(piece.strip))
      .cpu([&matrix = matrix_, &piece](View<const std::byte> block, View<Strip> found) {
        Balance balance = found.data->of_whole_rows;
        RowSoFar open = found.data->last;
        matrix.for_each_entry<T>(piece, block.data, [&](std::uint32_t local, Index col, T value) {
          const Index row = piece.row + local;
          if (row != open.row)
            balance = joined(balance, std::exchange(open, {row, 0, 0, 0, 0, 0}).balance());
          const double size = rough_magnitude(value);
          open.size = std::max(open.size, size);
          open.sum += size;
          open.signed_sum += std::real(value) + std::imag(value);
          if (row == col) open.diagonal = size;
          if (size > 0 && (open.smallest == 0 || size < open.smallest)) open.smallest = size;
        });
        *found.data = {balance, open};
      });
  if (&piece != &matrix_.strip(piece.strip).back()) return;
  graph_.task("sum", update(total_(0, 0)), read(strip))
      .cpu([](View<Balance> to, View<const Strip> from) {
        *to.data = joined(*to.data, joined(from.data->of_whole_rows, from.data->last.balance()));
      });
}

template <class T>
void BalanceSurvey<T>::fetch(Balance* result) {
  graph_.fetch(total_(0, 0), result);
}

template <class T>
void find_row_sizes(Graph& graph, const SparseMatrix& matrix, const Matrix<double>& sizes) {
  for (const Piece& piece : matrix.pieces) {
    graph.task("row sizes", read(matrix.block(piece)), update(sizes(piece.strip, 0)))
        .near(matrix.position_of(piece.strip))
        .cpu([&matrix, &piece](View<const std::byte> block, View<double> found) {
          matrix.for_each_entry<T>(piece, block.data, [&](std::uint32_t row, Index, T value) {
            double& size = found.data[piece.first_row + row];
            size = std::max(size, rough_magnitude(value));
          });
          if (&piece != &matrix.strip(piece.strip).back()) return;
          for (double& size : std::span(found.data, found.rows))
            size = size == 0 ? 1 : std::ldexp(1.0, std::ilogb(size));
        });
  }
}

template <class T>
void divide_rows(Graph& graph, const SparseMatrix& matrix, const Matrix<double>& sizes) {
  for (const Piece& piece : matrix.pieces) {
    graph.task("divide rows", update(matrix.block(piece)), read(sizes(piece.strip, 0)))
        .near(matrix.position_of(piece.strip))
        .cpu([&piece](View<std::byte> block, View<const double> divisors) {
          const PieceView<T> view(piece, block.data);
          T* values = const_cast<T*>(view.values);
          for (std::uint32_t row = 0; row < piece.rows; ++row) {
            const auto divide = [&, size = divisors.data[piece.first_row + row]](std::size_t n) {
              values[n] = static_cast<T>(Wide<T>(values[n]) / size);
            };
            for (std::uint32_t n = 0; n < piece.diagonals; ++n) divide(piece.place_in_band(n, row));
            if (piece.diagonals > 0) continue;
            for (std::uint32_t n = view.offsets()[row]; n < view.offsets()[row + 1]; ++n) divide(n);
          }
        });
  }
}

/// As in Freivalds' check: for random real u and v, uᵀ·A·v must be the conjugate of vᵀ·A·u.
template <class T>
bool is_hermitian_when_scaled(Runtime& runtime, const SparseMatrix& matrix,
                              const Multiplier& multiplier, const Matrix<T>& inverse) {
  const BilinearForm there = form_of_probes(runtime, matrix, multiplier, inverse, 0, 1);
  const BilinearForm back = form_of_probes(runtime, matrix, multiplier, inverse, 1, 0);
  const double norm = std::sqrt(there.squares + back.squares);
  return std::isfinite(norm) &&
         std::abs(there.sum - std::conj(back.sum)) <= asymmetry_of_rounding<T> * norm;
}

#define OUTCORE_INSTANTIATE(T)                                                             \
  template class BalanceSurvey<T>;                                                         \
  template void find_row_sizes<T>(Graph&, const SparseMatrix&, const Matrix<double>&);     \
  template void divide_rows<T>(Graph&, const SparseMatrix&, const Matrix<double>&);        \
  template bool is_hermitian_when_scaled(Runtime&, const SparseMatrix&, const Multiplier&, \
                                         const Matrix<T>&);
OUTCORE_FOR_EACH_SCALAR(OUTCORE_INSTANTIATE)
#undef OUTCORE_INSTANTIATE

}  // namespace outcore::sparse
