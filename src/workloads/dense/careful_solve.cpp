#include "workloads/dense/careful_solve.h"

#include "workloads/dense/scaled_factoring.h"
#include "workloads/dense/submit.h"
#include "workloads/dense/verdict.h"

namespace outcore::dense {
namespace {

constexpr int most_scalings = 3;

template <class T>
class CarefulSolver {
  using W = Wide<T>;

 public:
  CarefulSolver(const Steps& steps, const System& system, Findings& findings)
      : steps_(steps),
        findings_(findings),
        tiling_{system.a.size(), steps.tile()},
        factoring_(steps, system, {precision_of(scalar_of<T>()), false}, findings) {}

  void run() {
    RefinedFactors<T>& kept = factoring_.kept;
    const std::optional<Matrix<W>> b = factoring_.survey();
    Equilibration<W> equilibration(steps_.runtime(), tiling_, kept.pass);
    kept.gauge = equilibration.balance();
    Scales scales = *kept.gauge;
    std::exception_ptr first_failure;
    for (int round = 1; round <= most_scalings; ++round) {
      std::optional<Refinement<T>> probes;
      try {
        factoring_.factor(scales);
        probes.emplace(factoring_.make_probes(scales));
        return finish(*probes, b);
      } catch (const Distrust&) {
        if (round == 1) first_failure = std::current_exception();
      } catch (const Breakdown&) {
        if (round > 1) throw;
        first_failure = std::current_exception();
      }
      if (round == most_scalings) break;
      if (probes) scales = scales_like(probes->x());
      kept.is_rescaled = probes.has_value();
      equilibration.fit_rows(scales);
    }
    std::rethrow_exception(first_failure);
  }

 private:
  void finish(Refinement<T>& probes, const std::optional<Matrix<W>>& b) {
    const RefinedFactors<T>& kept = factoring_.kept;
    Refinement<T>::run(steps_, {&probes}, kept.pass, kept.norms(0, 0));
    const Accuracy& found = probes.accuracy();
    kept.require_stability(probes);
    if (!(std::max(found.scaled_change, found.scaled_size * limits_of<T>().epsilon) < no_digit))
      throw Distrust(Distrust::Cause::singular);
    findings_.doubt = found.scaled_change / no_digit;
    findings_.backward_errors = found.backward;
    if (!b) return factoring_.keep();
    const Refinement<T> solution = kept.refine(*b);
    findings_.has_loose_unknowns = solution.accuracy().change >= no_digit;
    factoring_.deliver(solution);
  }

  /// Scales with which the largest of each row of `solutions` is near 1. R is left for `fit_rows`.
  Scales scales_like(const Matrix<W>& solutions) {
    Scales scales = steps_.declare<Scale>({tiling_.size.rows, 1});
    steps_.run("scaling", [&](Graph& graph) {
      for_each_index(solutions.grid(), [&](Index i, Index j) {
        graph.task("set scales", read(solutions(i, j)), update(scales(i, 0)))
            .cpu([](In<W> x, View<Scale> to) {
              for_each_index({x.rows, x.cols}, [&](Index row, Index p) {
                to.data[row] = {1,
                                std::max(to.data[row].column, power_of_two(magnitude(x(row, p))))};
              });
            });
      });
    });
    return scales;
  }

  const Steps& steps_;
  Findings& findings_;
  Tiling tiling_;
  ScaledFactoring<T> factoring_;
};

}  // namespace

void solve_carefully(const Steps& steps, const System& system, Findings& findings) {
  with_scalar(system.scalar, [&]<class T>(T) { CarefulSolver<T>(steps, system, findings).run(); });
}

}  // namespace outcore::dense
