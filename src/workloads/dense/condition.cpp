#include "workloads/dense/condition.h"

#include <limits>

#include "toolkit/scalars.h"
#include "workloads/dense/submit.h"

namespace outcore::dense {
namespace {

/// Magnitudes are random too: with signs alone, two equal columns of A would often cancel exactly.
double probe_at(Index row, Index probe) {
  const double u = random_at(static_cast<std::uint64_t>(probe), static_cast<std::uint64_t>(row));
  return probe == 0 ? 1 : u + std::copysign(0.5, u);
}

/// Probes of this size neither overflow nor underflow, however A is scaled.
double scale_of(const Norms& norms) { return std::sqrt(norms.infinity); }

/// An overflow in the solve leaves NaN, which must count as large.
template <class T>
double size_of(T value) {
  const double size = magnitude(value);
  return std::isnan(size) ? std::numeric_limits<double>::infinity() : size;
}

}  // namespace

double ProbeSums::rcond(const Norms& norms, bool cholesky) const {
  double inverse = largest_of_adjoint;
  for (Index p = 0; p < probe_count; ++p) {
    inverse = std::max(inverse, one_norm[p] / probe_norm[p]);
    if (cholesky) inverse = std::max(inverse, one_norm[p] / std::abs(dot[p]) * largest[p]);
  }
  return std::min(1.0, scale_of(norms) / norms.one / inverse);
}

template <class T>
ConditionEstimate<T>::ConditionEstimate(Runtime& runtime, Graph& graph, const Tiling& tiling,
                                        Block<Norms> norms)
    : graph_(graph),
      norms_(norms),
      probes_(temporary<T>(runtime, graph, {tiling.size.rows, probe_count},
                           {tiling.tile.rows, probe_count})),
      sums_(temporary<ProbeSums>(runtime, graph, {1, 1}, {1, 1})) {
  for (Index i = 0; i < probes_.grid().rows; ++i) {
    graph.task("probes", read(norms), write(probes_(i, 0)))
        .cpu([first = i * tiling.tile.rows](In<Norms> of_a, View<T> z) {
          for_each_index({z.rows, z.cols}, [&](Index row, Index p) {
            z(row, p) = static_cast<Real<T>>(probe_at(first + row, p) * scale_of(of_a(0, 0)));
          });
        });
  }
}

template <class T>
void ConditionEstimate<T>::add_up() {
  for (Index i = 0; i < probes_.grid().rows; ++i) {
    graph_.task("probe sums", read(probes_(i, 0)), update(sums_(0, 0)))
        .cpu([first = i * probes_.tiling().tile.rows](In<T> x, View<ProbeSums> out) {
          ProbeSums& sums = out(0, 0);
          for_each_index({x.rows, x.cols}, [&](Index row, Index p) {
            sums.probe_norm[p] += std::abs(probe_at(first + row, p));
            sums.one_norm[p] += size_of(x(row, p));
            sums.largest[p] = std::max(sums.largest[p], size_of(x(row, p)));
            sums.dot[p] += probe_at(first + row, p) * std::real(x(row, p));
          });
        });
  }
}

template <class T>
Block<ProbeSums> ConditionEstimate<T>::conclude(const Cholesky<T>& /*factors*/) {
  add_up();
  return sums_(0, 0);
}

template <class T>
Block<ProbeSums> ConditionEstimate<T>::conclude(const Lu<T>& factors) {
  add_up();
  for (const Block<T>& tile : probes()) {
    graph_.task("probe signs", read(norms_), update(tile)).cpu([](In<Norms> of_a, View<T> x) {
      const auto scale = static_cast<Real<T>>(scale_of(of_a(0, 0)));
      std::transform(x.data, x.data + x.rows * x.cols, x.data, [scale](T value) {
        return value == T{} ? T{scale} : value / std::abs(value) * scale;
      });
    });
  }
  factors.solve_adjoint(graph_, probes());
  for (const Block<T>& tile : probes()) {
    graph_.task("probe sums", read(tile), update(sums_(0, 0)))
        .cpu([](In<T> y, View<ProbeSums> out) {
          double& largest = out(0, 0).largest_of_adjoint;
          for (Index n = 0; n < y.rows * y.cols; ++n)
            largest = std::max(largest, size_of(y.data[n]));
        });
  }
  return sums_(0, 0);
}

#define INSTANTIATE(T) template class ConditionEstimate<T>;
OUTCORE_FOR_EACH_SCALAR(INSTANTIATE)
#undef INSTANTIATE

}  // namespace outcore::dense
