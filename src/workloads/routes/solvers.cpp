#include "workloads/routes/solvers.h"

#include "runtime/processors.h"
#include "workloads/dense/dense.h"

namespace outcore {

SolveResult solve_densely(Runtime& runtime, const Input& a, const SolveOptions& options) {
  return run_where_faster(runtime, options, [&](Runtime& on, const SolveOptions& with) {
    return dense::solve_directly(on, a, with);
  });
}

SolveResult solve_by_iteration(Runtime& runtime, const Input& a, const SolveOptions& options,
                               const sparse::Persistence& persistence) {
  // How soon an iteration converges cannot be known ahead.
  constexpr Index usual_iterations = 200;
  const Index iterations =
      std::min(usual_iterations, options.iteration.max_iterations.value_or(usual_iterations));
  const auto iterate = [&](Runtime& on, SolveOptions with) {
    Preconditioner& preconditioner = with.iteration.preconditioner;
    if (preconditioner == Preconditioner::automatic) preconditioner = Preconditioner::jacobi;
    return sparse::solve_iteratively(on, a, with, persistence);
  };
  return run_where_faster(runtime, options, iterate, static_cast<double>(iterations));
}

}  // namespace outcore
