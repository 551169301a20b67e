#include "workloads/sparse/krylov/convergence.h"

namespace outcore::sparse {
namespace {

using State = Convergence::State;

constexpr int most_fruitless_starts = 4;
constexpr double least_gain = 1e-4;
/// BiCGSTAB recovers from peaks that are far above where it began, but not from these.
constexpr double hopeless_growth = 1e16;

}  // namespace

Convergence converge(System& system, Iteration& method, Index column,
                     const IterationOptions& options, double norm_of_matrix, double epsilon) {
  const Norms b = system.select(column);
  if (b.most == 0) {
    system.clear_solution();
    return {};
  }
  const double scale = std::ldexp(1.0, std::clamp(std::ilogb(b.most), -1000, 1000));
  Convergence at;
  Ending last = Ending::restart;
  double best = HUGE_VAL;
  for (int fruitless = 0;;) {
    const auto [r, x] = system.residual(method.r, 1 / scale);
    at.residual = r.two / b.two;
    at.backward_error = r.most / (norm_of_matrix * x.most + b.most);
    fruitless =
        at.residual < best * (last == Ending::claimed ? 0.5 : 1 - least_gain) ? 0 : fruitless + 1;
    best = std::min(best, at.residual);
    // Where there is no solution x grows, and that too makes the backward error small.
    const double plausible = last == Ending::claimed ? 0.1 : 10 * std::sqrt(epsilon);
    const bool at_rounding = (last == Ending::claimed || fruitless > 0) &&
                             at.residual < plausible &&
                             at.backward_error <= epsilon * (fruitless > 0 ? 1000 : 10);
    const std::pair<bool, State> ends[] = {
        {at.residual <= options.tolerance, State::converged},
        {last == Ending::indefinite, State::indefinite},
        {last == Ending::diverged || !std::isfinite(at.residual), State::diverged},
        {at_rounding, State::at_rounding},
        {at.iterations >= *options.max_iterations, State::cut_off},
        {fruitless == most_fruitless_starts, State::stalled}};
    for (const auto& [holds, state] : ends) {
      at.state = state;
      if (holds) return at;
    }
    last = method.run(scale, r.two / scale, [&](double norm) -> std::optional<Ending> {
      const double estimate = norm / (b.two / scale);
      ++at.iterations;
      if (options.log) options.log(at.iterations, estimate);
      if (estimate <= options.tolerance) return Ending::claimed;
      if (!(estimate < hopeless_growth * best)) return Ending::diverged;
      return at.iterations >= *options.max_iterations ? std::optional(Ending::cut_off)
                                                      : std::nullopt;
    });
  }
}

}  // namespace outcore::sparse
