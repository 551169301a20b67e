#include "workloads/dense/condition.h"

#include <limits>

#include "support/scalars.h"
#include "workloads/dense/submit.h"

namespace outcore::dense {
namespace {

/// Probes of this size neither overflow nor underflow, however A is scaled.
double scale_of(const Norms& norms) { return std::sqrt(norms.infinity); }

/// An overflow in the solve leaves NaN, which must count as large.
template <class T>
double size_of(T value) {
  const double size = magnitude(value);
  return std::isnan(size) ? std::numeric_limits<double>::infinity() : size;
}

}  // namespace

/// Magnitudes are random too: with signs alone, two equal columns of A would often cancel exactly.
double probe_at(Index row, Index probe) {
  const double u = random_at(static_cast<std::uint64_t>(probe), static_cast<std::uint64_t>(row));
  return probe == 0 ? 1 : u + std::copysign(0.5, u);
}

double ProbeSums::norm_of_inverse(bool cholesky) const {
  double inverse = largest_of_adjoint;
  for (Index p = 0; p < probe_count; ++p) {
    inverse = std::max(inverse, one_norm[p] / probe_norm[p]);
    if (cholesky) inverse = std::max(inverse, one_norm[p] / std::abs(dot[p]) * largest[p]);
  }
  return inverse;
}

double Probes::rcond(const Norms& norms, bool cholesky) const {
  return std::min(1.0, scale_of(norms) / norms.one / plain.norm_of_inverse(cholesky));
}

template <class T>
ConditionEstimate<T>::ConditionEstimate(Runtime& runtime, Graph& graph, const Tiling& tiling,
                                        Block<Norms> norms)
    : graph_(graph),
      norms_(norms),
      probes_(temporary<T>(runtime, graph, {tiling.size.rows, 2 * probe_count},
                           {tiling.tile.rows, 2 * probe_count})),
      sums_(temporary<Probes>(runtime, graph, {1, 1}, {1, 1})) {
  for (Index i = 0; i < probes_.grid().rows; ++i) {
    graph.task("two sets of probes", read(norms), write(probes_(i, 0)))
        .cpu([first = i * tiling.tile.rows](In<Norms> of_a, View<T> z) {
          for_each_index({z.rows, probe_count}, [&](Index row, Index p) {
            z(row, p) = static_cast<Real<T>>(probe_at(first + row, p) * scale_of(of_a(0, 0)));
            z(row, probe_count + p) = static_cast<Real<T>>(probe_at(first + row, p));
          });
        });
  }
}

template <class T>
void ConditionEstimate<T>::scale_with(const Scales& scales) {
  scales_ = scales;
  for (const Block<T>& tile : probes()) {
    graph_.task("scale probes", read(scales(tile.row, 0)), update(tile))
        .cpu([](In<Scale> by, View<T> z) {
          for_each_index({z.rows, probe_count}, [&](Index row, Index p) {
            T& value = z(row, probe_count + p);
            value = static_cast<Real<T>>(std::real(value) / by(row, 0).row);
          });
        });
  }
}

template <class T>
void ConditionEstimate<T>::add_up() {
  for (Index i = 0; i < probes_.grid().rows; ++i) {
    graph_.task("probe sums", read(probes_(i, 0)), read((*scales_)(i, 0)), update(sums_(0, 0)))
        .cpu([first = i * probes_.tiling().tile.rows](In<T> x, In<Scale> by, View<Probes> out) {
          for_each_index({x.rows, probe_count}, [&](Index row, Index p) {
            const auto add = [p, z = probe_at(first + row, p)](ProbeSums& sums, Wide<T> value) {
              sums.probe_norm[p] += std::abs(z);
              sums.one_norm[p] += size_of(value);
              sums.largest[p] = std::max(sums.largest[p], size_of(value));
              sums.dot[p] += z * std::real(value);
            };
            add(out(0, 0).plain, x(row, p));
            add(out(0, 0).scaled, Wide<T>(x(row, probe_count + p)) / by(row, 0).column);
          });
        });
  }
}

template <class T>
Block<Probes> ConditionEstimate<T>::conclude(const std::function<void()>& solve_adjoint) {
  add_up();
  if (!solve_adjoint) return sums_(0, 0);
  for (const Block<T>& tile : probes()) {
    graph_.task("probe signs", read(norms_), read((*scales_)(tile.row, 0)), update(tile))
        .cpu([](In<Norms> of_a, In<Scale> by, View<T> x) {
          for_each_index({x.rows, x.cols}, [&](Index row, Index p) {
            const auto scale = static_cast<Real<T>>(p < probe_count ? scale_of(of_a(0, 0))
                                                                    : 1 / by(row, 0).column);
            T& value = x(row, p);
            value = value == T{} ? T{scale} : value / std::abs(value) * scale;
          });
        });
  }
  solve_adjoint();
  for (const Block<T>& tile : probes()) {
    graph_.task("probe sums", read(tile), read((*scales_)(tile.row, 0)), update(sums_(0, 0)))
        .cpu([](In<T> y, In<Scale> by, View<Probes> out) {
          double& plain = out(0, 0).plain.largest_of_adjoint;
          double& scaled = out(0, 0).scaled.largest_of_adjoint;
          for_each_index({y.rows, probe_count}, [&](Index row, Index p) {
            plain = std::max(plain, size_of(y(row, p)));
            scaled = std::max(scaled, size_of(y(row, probe_count + p)) / by(row, 0).row);
          });
        });
  }
  return sums_(0, 0);
}

#define INSTANTIATE(T) template class ConditionEstimate<T>;
OUTCORE_FOR_EACH_SCALAR(INSTANTIATE)
#undef INSTANTIATE

}  // namespace outcore::dense
