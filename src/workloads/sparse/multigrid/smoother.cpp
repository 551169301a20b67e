#include "workloads/sparse/multigrid/smoother.h"

#include "support/scalars.h"
#include "support/split_mix.h"
#include "workloads/common/tiles.h"
#include "workloads/sparse/multigrid/conversion.h"

namespace outcore::sparse {
namespace {

/// A row's element of D, and the sum of its magnitudes.
std::pair<double, double> measure_row(const SlabView& slab, Index row, bool is_symmetric) {
  double diagonal = 0;
  double sum = 0;
  slab.for_each_in(row, [&](std::uint32_t col, double value) {
    diagonal = col == slab.first + row ? std::abs(value) : diagonal;
    sum += std::abs(value);
  });
  return {is_symmetric ? diagonal : std::max(diagonal, sum / 2), sum};
}

/// Sets `inverse` to D⁻¹, and `start` to a random vector times √D. Returns Gershgorin's bound on
/// the eigenvalues of D⁻¹·A.
template <class T>
double invert_diagonal(const SetupContext& context, const SlabMatrix& a, const SparseMatrix& pieces,
                       bool is_symmetric, const Matrix<T>& inverse, const Matrix<T>& start) {
  std::vector<double> bounds(pieces.blocking.strips());
  context.run([&](Graph& graph) {
    const auto found =
        workload::temporary<double>(context.runtime, graph, {std::ssize(bounds), 1}, {1, 1});
    for (const Piece& piece : pieces.pieces) {
      graph
          .task("invert diagonal", update(inverse(piece.strip, 0)), update(start(piece.strip, 0)),
                update(found(piece.strip, 0)), read(slabs_with(a, piece.row, piece.rows)))
          .near(pieces.position_of(piece.strip))
          .cpu([&piece, is_symmetric](View<T> to, View<T> random, View<double> bound, auto slabs) {
            const auto invert = [&](const SlabView& slab, Index row, Index own) {
              const auto [diagonal, sum] = measure_row(slab, row, is_symmetric);
              const auto value = static_cast<T>(Wide<T>(1 / diagonal));
              if (!is_finite(value)) return;
              const auto bits = static_cast<std::int64_t>(random_bits_at(0, piece.row + own));
              to.data[piece.first_row + own] = value;
              random.data[piece.first_row + own] = static_cast<T>(
                  Wide<T>(static_cast<double>(bits) * 0x1p-63 * std::sqrt(diagonal)));
              *bound.data = std::max(*bound.data, sum / diagonal);
            };
            for_each_row(slabs, piece.row, piece.rows, invert);
          });
    }
    for (Index strip = 0; strip < std::ssize(bounds); ++strip)
      graph.fetch(found(strip, 0), &bounds[strip]);
  });
  return std::ranges::max(bounds);
}

/// A symmetric tridiagonal matrix. `beside[n]` links row n with the one before.
struct Tridiagonal {
  std::vector<double> diagonal;
  std::vector<double> beside;

  /// By bisection: a shift is above all eigenvalues if it leaves only positive pivots.
  double largest_eigenvalue() const {
    double low = 0;
    double high = 0;
    for (std::size_t n = 0; n < diagonal.size(); ++n) high += std::abs(diagonal[n]) + 2 * beside[n];
    for (int step = 0; step < 40; ++step) {
      const double shift = (low + high) / 2;
      double pivot = 1;
      for (std::size_t n = 0; n < diagonal.size() && pivot > 0; ++n)
        pivot = shift - diagonal[n] - beside[n] * beside[n] / pivot;
      (pivot > 0 ? high : low) = shift;
    }
    return high;
  }
};

/// Estimates the largest eigenvalue of D⁻¹·A by a few steps of Lanczos's method, from v. They end
/// early if the estimate comes near a known `bound`, or if their space is exhausted.
double estimate_radius(const SetupContext& context, Space& space, VectorId weights, VectorId v,
                       double bound) {
  enum : ScalarId { gamma = 2, delta, inverse_gamma, of_v, of_old_v };
  constexpr Index steps = 10;
  const VectorId old_v = space.vector();
  const VectorId u = space.vector();
  const VectorId q = space.vector();
  Graph graph(context.runtime);
  space.prepare(graph);
  graph.phase("coarsening");
  graph.reserve(context.heap_bytes);
  space.compute(graph, [](Index, Scalars s) { s[of_v] = s[gamma] == 0.0 ? 1 : s[of_v]; });
  space.for_each_strip([&](Index strip) {
    space.combine(graph, strip,
                  {add(q, of_old_v, old_v), assign(old_v, one, v), assign(v, one, q, of_v),
                   dot(v, v, weights)});
  });
  space.reduce(graph, [](auto sums, Scalars s) { s[gamma] = std::sqrt(sums[0].real()); });
  space.compute(graph, [](Index, Scalars s) {
    s[of_old_v] = -s[gamma] * s[inverse_gamma];
    s[inverse_gamma] = 1 / s[gamma].real();
  });
  space.sweep(
      graph, u, q,
      [&](Index strip) {
        space.combine(graph, strip, {assign(u, inverse_gamma, v, zero, weights)});
      },
      [&](Index strip) { space.combine(graph, strip, {dot(u, q)}); });
  space.reduce(graph, [](auto sums, Scalars s) {
    s[delta] = sums[0].real();
    s[of_v] = -s[delta] * s[inverse_gamma];
  });
  space.fetch(graph);
  Tridiagonal found;
  double radius = bound;
  graph.plan().repeat([&] {
    const double beside = found.diagonal.empty() ? 0 : space.seen(0)[gamma].real();
    if (!is_finite(space.seen(0)[delta]) || (!found.diagonal.empty() && beside < 1e-4))
      return false;
    found.diagonal.push_back(space.seen(0)[delta].real());
    found.beside.push_back(beside);
    // The diagonal of D⁻¹·A is 1, and Lanczos's estimate is a little low.
    radius = std::min(bound, 1.1 * std::max(1.0, found.largest_eigenvalue()));
    return radius < bound && std::ssize(found.diagonal) < steps;
  });
  return radius;
}

}  // namespace

Smoother make_smoother(const SetupContext& context, const SlabMatrix& a, const SparseMatrix& pieces,
                       const VectorKind& kind, bool is_symmetric) {
  const Panel alone;
  Space space(context.runtime, pieces, {kind.scalar, kind.needs, &alone}, 8);
  const VectorId weights = space.vector();
  const VectorId start = space.vector();
  const double bound = with_scalar(kind.scalar, [&]<class T>(T) {
    return invert_diagonal(context, a, pieces, is_symmetric, space[weights].as<T>(),
                           space[start].as<T>());
  });
  if (!is_symmetric) return {space[weights]};
  const double radius = estimate_radius(context, space, weights, start, std::max(bound, 1.0));
  // This damps the upper three quarters of the spectrum best, and is stable up to 1.25 radii.
  return {space[weights], radius, 1.6 / radius};
}

}  // namespace outcore::sparse
