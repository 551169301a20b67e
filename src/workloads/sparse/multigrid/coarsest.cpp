#include "workloads/sparse/multigrid/coarsest.h"

#include "support/scalars.h"
#include "workloads/sparse/multigrid/conversion.h"

namespace outcore::sparse {
namespace {

/// A pivot of at most `noise` times its diagonal element is all rounding. Its unknown is then
/// uncoupled from those that follow.
void factor_in_place(View<double> a, double noise, bool is_symmetric) {
  std::array<double, CoarsestFactors::largest> diagonal{};
  for (Index n = 0; n < a.rows; ++n) diagonal[n] = std::abs(a(n, n));
  for (Index step = 0; step < a.rows; ++step) {
    const bool is_lost = !(std::abs(a(step, step)) > noise * diagonal[step]);
    const double inverse = is_lost ? 0 : 1 / a(step, step);
    for (Index row = step + 1; row < a.rows; ++row) {
      const double factor = a(row, step) *= inverse;
      if (factor == 0) continue;
      for (Index col = step + 1; col < a.rows; ++col) a(row, col) -= factor * a(step, col);
    }
    for (Index col = step + 1; col < a.rows; ++col)
      a(step, col) = is_symmetric ? a(col, step) : a(step, col) * inverse;
    a(step, step) = is_symmetric ? std::abs(inverse) : inverse;
    if (is_lost && diagonal[step] > 0) a(step, step) = 1 / diagonal[step];
  }
}

template <class T>
void solve_column(View<const double> factors, Views<const T> b, Views<T> x, Index column) {
  std::array<Wide<T>, CoarsestFactors::largest> y{};
  auto next = y.begin();
  for (Index tile = 0; tile < b.size(); ++tile)
    next = std::copy_n(column_of(b[tile], column), b[tile].rows, next);
  const auto less = [&](Wide<T> value, Index row, Index begin, Index end) {
    for (Index col = begin; col < end; ++col) value -= factors(row, col) * y[col];
    return value;
  };
  for (Index row = 0; row < factors.rows; ++row) y[row] = less(y[row], row, 0, row);
  for (Index row = factors.rows; row-- > 0;)
    y[row] = less(y[row] * factors(row, row), row, row + 1, factors.rows);
  next = y.begin();
  for (Index tile = 0; tile < x.size(); ++tile) {
    for (T& value : std::span(column_of(x[tile], column), x[tile].rows))
      value = static_cast<T>(*next++);
  }
}

}  // namespace

CoarsestFactors::CoarsestFactors(const SetupContext& context, const SlabMatrix& a, Scalar scalar,
                                 bool is_symmetric)
    : factors_(context.runtime.matrix<double>(a.size, a.size)) {
  const double noise = precision_of(scalar) == Precision::float32 ? 1e-6 : 1e-12;
  context.run([&](Graph& graph) {
    graph.task("factor coarsest", update(factors_(0, 0)), read(slabs_with(a, 0, a.size.rows)))
        .cpu([=](View<double> dense, Views<const std::byte> slabs) {
          for_each_row(slabs, 0, dense.rows, [&](const SlabView& slab, Index row, Index own) {
            slab.for_each_in(row,
                             [&](std::uint32_t col, double value) { dense(own, col) = value; });
          });
          factor_in_place(dense, noise, is_symmetric);
        });
  });
}

void CoarsestFactors::record_solve(Graph& graph, const Vector& b, const Vector& x,
                                   const VectorKind& kind) const {
  with_scalar(kind.scalar, [&]<class T>(T) {
    graph
        .task("solve coarsest", update(x.as<T>().column(x.tile_column)),
              read(b.as<T>().column(b.tile_column)), read(factors_(0, 0)))
        .cpu([panel = kind.panel](Views<T> to, Views<const T> from, View<const double> factors) {
          panel->for_each_active([&](Index column) { solve_column(factors, from, to, column); });
        });
  });
}

}  // namespace outcore::sparse
