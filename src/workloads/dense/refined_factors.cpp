#include "workloads/dense/refined_factors.h"

#include "workloads/dense/submit.h"
#include "workloads/dense/verdict.h"

namespace outcore::dense {

template <class T>
Refinement<T> RefinedFactors<T>::refine(const Matrix<W>& b, Refinement<T>* probes) const {
  Refinement<T> solution(steps.runtime(), *factors, b, *gauge, Purpose::solution, goal);
  std::vector<Refinement<T>*> all{&solution};
  // Any triangular matrix has scales that make it look harmless, so now it depends on B.
  std::optional<Refinement<T>> disturbed;
  if (is_rescaled) {
    all.push_back(
        &disturbed.emplace(steps.runtime(), *factors, b, *gauge, Purpose::sensitivity, goal));
  }
  if (probes != nullptr) all.push_back(probes);
  Refinement<T>::run(steps, all, pass, norms(0, 0));
  if (steps.is_rehearsal()) return solution;
  require_stability(solution);
  if (goal.stops_early) return solution;
  for (const Refinement<T>* each : all) {
    if (!(std::min(each->accuracy().change, each->accuracy().scaled_change) < no_digit))
      throw Distrust(Distrust::Cause::singular);
  }
  return solution;
}

template <class T>
void RefinedFactors<T>::require_stability(const Refinement<T>& refinement) const {
  const double stable = stable_backward_error(goal.epsilon(), refinement.x().size().rows);
  if (!(refinement.accuracy().backward.scaled <= stable)) throw Distrust(Distrust::Cause::unstable);
}

template <class T>
void RefinedFactors<T>::save(const Matrix<W>& x, const Output& output, int dimensions) const {
  steps.run("writing", [&](Graph& graph) {
    if (goal.precision != precision_of(scalar_of<T>())) return graph.save(x, output, dimensions);
    const Matrix<T> rounded = temporary<T>(steps.runtime(), graph, x.size(), x.tiling().tile);
    for_each_index(x.grid(), [&](Index i, Index j) { convert(graph, x(i, j), rounded(i, j)); });
    graph.save(rounded, output, dimensions);
  });
}

template <class T>
void RefinedFactors<T>::solve(const MatrixFile& b, const Output& output) const {
  const Matrix<W> sides = steps.declare<W>(b.size());
  steps.run("reading", [&](Graph& graph) { graph.load(b, sides); });
  save(refine(sides).x(), output, b.dimensions());
}

#define INSTANTIATE(T) template struct RefinedFactors<T>;
OUTCORE_FOR_EACH_SCALAR(INSTANTIATE)
#undef INSTANTIATE

}  // namespace outcore::dense
