/// Symmetry is tested without a transpose: each entry is weighted by a random number that it shares
/// with its mirror image, and the two triangles must then have the same sum.

#include "workloads/sparse/krylov/survey.h"

#include "support/numbers.h"
#include "support/scalars.h"
#include "workloads/common/tiles.h"
#include "workloads/sparse/krylov/ilu.h"

namespace outcore::sparse {
namespace {

struct Findings {
  double norm;
  double open_row;  ///< The sum so far of the last row.
  std::complex<double> imbalance;
  double squares;  ///< Off the diagonal.
  Index zeros;
  Index first_not_positive;  ///< Plus 1.
};

/// From 1 to 2.
double weight_of(std::uint64_t low, std::uint64_t high) {
  std::uint64_t x = (low << 32U | high) * 0x9e3779b97f4a7c15U;
  x = (x ^ (x >> 32U)) * 0xbf58476d1ce4e5b9U;
  return 1 + static_cast<double>(static_cast<std::uint32_t>(x >> 32U)) * 0x1p-32;
}

/// Returns the number of entries that are in the incomplete factors.
template <class T>
std::uint32_t inspect(const SparseMatrix& matrix, const Piece& piece, const std::byte* block,
                      bool tests_symmetry, T* diagonal, Findings& of_strip) {
  Findings found = of_strip;
  std::uint32_t in_factors = 0;
  std::uint32_t open = piece.continues ? 0 : UINT32_MAX;
  matrix.for_each_entry<T>(piece, block, [&](std::uint32_t local, Index col, T value) {
    const Index row = piece.row + local;
    if (std::exchange(open, local) != local) found.open_row = 0;
    found.open_row += std::abs(value);
    found.norm = std::max(found.norm, found.open_row);
    in_factors += is_in_factors(piece, local, col) ? 1 : 0;
    if (row == col) diagonal[piece.first_row + local] = value;
    if (!tests_symmetry) return;
    const Wide<T> wide = value;
    const Wide<T> part = row == col ? wide - conjugate(wide) : row < col ? wide : -conjugate(wide);
    found.imbalance += weight_of(std::min(row, col), std::max(row, col)) * part;
    found.squares += std::norm(part);
  });
  of_strip = found;
  if (open + 1 != piece.rows) of_strip.open_row = 0;
  return in_factors;
}

template <class T>
void invert(View<T> diagonal, Index top, Findings& found) {
  for (Index row = diagonal.rows; row-- > 0;) {
    T& value = diagonal.data[row];
    if (!(std::real(value) > 0)) found.first_not_positive = top + row + 1;
    value = T{1} / value;
    if (is_finite(value)) continue;
    value = 1;
    ++found.zeros;
  }
}

void merge(View<Findings> to, View<const Findings> from) {
  Findings& total = *to.data;
  const Findings& part = *from.data;
  total.norm = std::max(total.norm, part.norm);
  total.imbalance += part.imbalance;
  total.squares += part.squares;
  total.zeros += part.zeros;
  if (total.first_not_positive == 0) total.first_not_positive = part.first_not_positive;
}

}  // namespace

Graph begin_survey(Runtime& runtime, const SparseMatrix& matrix) {
  Graph graph(runtime);
  graph.phase("surveying");
  graph.keep_order();
  graph.reserve(matrix.heap_bytes());
  return graph;
}

template <class T>
Survey survey_matrix(Runtime& runtime, const SparseMatrix& matrix, const Matrix<T>& inverse,
                     const SurveyScope& scope) {
  const Index strips = matrix.blocking.strips();
  Survey survey;
  survey.in_factors.resize(matrix.pieces.size());
  Graph graph = begin_survey(runtime, matrix);
  const auto findings = workload::temporary<Findings>(runtime, graph, {strips + 1, 1}, {1, 1});
  const auto counts =
      workload::temporary<std::uint32_t>(runtime, graph, {std::ssize(matrix.pieces), 1}, {1, 1});
  BalanceSurvey<T> balance(runtime, graph, matrix);
  for (Index strip = 0; strip < strips; ++strip) {
    for (const Piece& piece : matrix.strip(strip)) {
      const Index number = &piece - matrix.pieces.data();
      graph
          .task("inspect", read(matrix.block(piece)), update(inverse(strip, 0)),
                update(findings(strip, 0)), write(counts(number, 0)))
          .near(matrix.position_of(strip))
          .cpu([&](View<const std::byte> block, View<T> diagonal, View<Findings> found,
                   View<std::uint32_t> count) {
            *count.data =
                inspect(matrix, piece, block.data, scope.symmetry, diagonal.data, *found.data);
          });
      if (scope.balance) balance.add(piece);
      if (scope.factors) graph.fetch(counts(number, 0), &survey.in_factors[number]);
    }
    graph.task("invert", update(inverse(strip, 0)), update(findings(strip, 0)))
        .near(matrix.position_of(strip))
        .cpu([top = strip * matrix.blocking.tile.rows](View<T> diagonal, View<Findings> found) {
          invert(diagonal, top, *found.data);
        });
    graph.task("sum", update(findings(strips, 0)), read(findings(strip, 0))).cpu(merge);
  }
  Findings total{};
  graph.fetch(findings(strips, 0), &total);
  if (scope.balance) balance.fetch(&survey.balance);
  graph.plan().run();

  survey.norm = total.norm;
  survey.hermitian =
      !(std::abs(total.imbalance) > asymmetry_of_rounding<T> * std::sqrt(total.squares));
  survey.zeros_on_diagonal = total.zeros;
  if (total.first_not_positive > 0) survey.first_not_positive = total.first_not_positive - 1;
  return survey;
}

#define OUTCORE_INSTANTIATE(T)                                                   \
  template Survey survey_matrix(Runtime&, const SparseMatrix&, const Matrix<T>&, \
                                const SurveyScope&);
OUTCORE_FOR_EACH_SCALAR(OUTCORE_INSTANTIATE)
#undef OUTCORE_INSTANTIATE

}  // namespace outcore::sparse
