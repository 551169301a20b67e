#include "workloads/dense/refined_solve.h"

#include "workloads/dense/scaled_factoring.h"
#include "workloads/dense/submit.h"
#include "workloads/dense/verdict.h"

namespace outcore::dense {
namespace {

/// What the survey hands to the host. A rehearsal keeps these values.
struct Outline {
  ColumnRange rows{1, 1};
  ColumnRange columns{1, 1};
  Symmetry symmetry{};
};

Scales no_scales(const Steps& steps, Index order) {
  Scales scales = steps.declare<Scale>({order, 1});
  steps.run("scaling", [&](Graph& graph) { set_to_ones(graph, scales); });
  return scales;
}

/// The powers of two near `gauge`, with which scaling is exact.
Scales exact_scales(const Steps& steps, const Scales& gauge, bool are_symmetric) {
  Scales scales = steps.declare<Scale>(gauge.size());
  steps.run("scaling", [&](Graph& graph) {
    for (Index i = 0; i < gauge.grid().rows; ++i) {
      graph.task("exact scales", read(gauge(i, 0)), write(scales(i, 0)))
          .cpu([are_symmetric](In<Scale> from, View<Scale> to) {
            std::transform(from.data, from.data + from.rows, to.data, [&](Scale scale) -> Scale {
              if (!are_symmetric) return {power_of_two(scale.row), power_of_two(scale.column)};
              const double both = power_of_two(std::sqrt(scale.row) * std::sqrt(scale.column));
              return {both, both};
            });
          });
    }
  });
  return scales;
}

Scheme scheme_for(const Attempt& attempt, const Symmetry& lacks) {
  using Cause = Unsuitable::Cause;
  const bool is_cholesky = attempt.method == Method::cholesky;
  if (is_cholesky && lacks.diagonal_not_positive > 0)
    throw Unsuitable(Cause::diagonal_not_positive, lacks.diagonal_not_positive);
  if (lacks.not_hermitian == 0) return {attempt.method, Op::adjoint, attempt.is_rotated};
  if (is_cholesky || lacks.not_symmetric > 0)
    throw Unsuitable(Cause::not_hermitian, std::max(lacks.not_hermitian, lacks.not_symmetric));
  return {attempt.method, Op::transpose, attempt.is_rotated};
}

template <class T>
class RefinedSolver {
  using W = Wide<T>;

 public:
  RefinedSolver(const Steps& steps, const System& system, const Attempt& attempt,
                Findings& findings)
      : steps_(steps),
        system_(system),
        attempt_(attempt),
        findings_(findings),
        factoring_(steps, system, {precision_of(system.scalar), true}, findings),
        kept_(factoring_.kept) {}

  void run() {
    kept_.gauge = steps_.declare<Scale>({system_.order(), 1});
    const std::optional<Matrix<W>> b =
        factoring_.survey([&](Graph& graph, Survey<W>& survey) { record_outline(graph, survey); },
                          attempt_.is_rotated ? std::nullopt : std::optional(attempt_.method));
    factor(scheme_for(attempt_, outline_.symmetry));

    Refinement<T> probes = factoring_.make_probes(*kept_.gauge);
    const Refinement<T> solution = kept_.refine(b ? *b : *trial_, &probes);
    findings_.doubt = probes.accuracy().scaled_size * kept_.goal.epsilon();
    if (!steps_.is_rehearsal()) judge(solution, probes);
    factoring_.deliver(solution);
    factoring_.keep();
  }

 private:
  void factor(const Scheme& scheme) {
    const bool is_even = outline_.rows.is_even() && outline_.columns.is_even();
    // Within this range, no square of an element that matters leaves that of single precision.
    const bool is_moderate = outline_.rows.least > 1e-9 && outline_.rows.most < 1e9;
    if (is_even && is_moderate && !scheme.is_rotated)
      return factoring_.factor_as_surveyed(no_scales(steps_, system_.order()), scheme);
    // Otherwise the largest unknowns would hide the errors of all the others.
    if (!is_even) {
      const Tiling tiling{system_.a.size(), steps_.tile()};
      kept_.gauge = Equilibration<W>(steps_.runtime(), tiling, kept_.pass).balance();
    }
    factoring_.factor(exact_scales(steps_, *kept_.gauge, scheme.method != Method::lu), scheme);
  }

  /// It is stricter than for later solves with these factors, as now others can take over.
  void judge(const Refinement<T>& solution, const Refinement<T>& probes) const {
    const double most =
        std::max(4 * kept_.goal.epsilon(), 2 * kept_.goal.rounding(system_.order()));
    if (!(solution.accuracy().backward.scaled <= most)) throw Distrust(Distrust::Cause::unstable);
    if (!probes.is_done() || !(findings_.doubt < no_digit))
      throw Distrust(Distrust::Cause::singular);
  }

  void record_outline(Graph& graph, Survey<W>& survey) {
    survey.row_scales(*kept_.gauge);
    if (system_.keeps_factors)
      survey.random_sums(trial_.emplace(steps_.declare<W>({system_.order(), 1})));
    const auto ranges = temporary<ColumnRange>(steps_.runtime(), graph, {1, 2}, {1, 1});
    survey.measure_rows(ranges(0, 0));
    survey.measure_columns(ranges(0, 1));
    graph.fetch(ranges(0, 0), &outline_.rows);
    graph.fetch(ranges(0, 1), &outline_.columns);
    if (attempt_.method == Method::lu) return;
    const auto symmetry = temporary<Symmetry>(steps_.runtime(), graph, {1, 1}, {1, 1});
    survey.find_symmetry(symmetry(0, 0));
    graph.fetch(symmetry(0, 0), &outline_.symmetry);
  }

  const Steps& steps_;
  const System& system_;
  Attempt attempt_;
  Findings& findings_;
  ScaledFactoring<T> factoring_;
  RefinedFactors<T>& kept_;
  Outline outline_;
  std::optional<Matrix<W>> trial_;  ///< Stands for B where only the factors are wanted.
};

}  // namespace

void solve_with_refinement(const Steps& steps, const System& system, const Attempt& attempt,
                           Findings& findings) {
  with_scalar(with_precision(system.scalar, attempt.precision),
              [&]<class T>(T) { RefinedSolver<T>(steps, system, attempt, findings).run(); });
}

}  // namespace outcore::dense
