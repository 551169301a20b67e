/// Conjugate gradients (Hestenes and Stiefel, J. Res. NBS 49, 1952). The loop is entered just after
/// its product, so that an iteration makes only two passes over the vectors, and the second goes
/// along with the matrix.

#include "workloads/sparse/krylov/method.h"

namespace outcore::sparse {
namespace {

class ConjugateGradients final : public Iteration {
  enum : ScalarId { scale = 2, rho, squares, curvature, minus_alpha, step, beta, first_squares };

 public:
  ConjugateGradients(Runtime& runtime, System& system, Preconditioner preconditioner,
                     bool scales_estimate)
      : Iteration(runtime, system, preconditioner),
        scales_estimate_(scales_estimate),
        estimate_(scales_estimate ? weighted_squares(r, System::inverse_diagonal) : dot(r, r)) {}

  Ending run(double unit, double norm, const Monitor& monitor) override {
    execute([&](Graph& graph) {
      system_.compute(graph, [unit](Scalars s) { s[scale] = unit; });
      system_.for_each_strip([&](Index strip) {
        precondition(graph, strip, {}, r, p_);
        system_.combine(graph, strip, {dot(r, p_), estimate_});
      });
      system_.reduce(graph, [](auto sums, Scalars s) {
        s[rho] = sums[0].real();
        s[first_squares] = sums[1];
      });
      record_product(graph, [](Index) {});
    });
    return iterate(norm / std::sqrt(system_.seen[first_squares].real()), monitor);
  }

  Ending go_on(double /*unit*/, double norm, const Monitor& monitor) override {
    return iterate(norm / std::sqrt(system_.seen[squares].real()), monitor);
  }

  void record_iteration(Graph& graph) override {
    system_.for_each_strip([&](Index strip) {
      if (z_ == r) {
        return system_.combine(graph, strip,
                               {add(r, minus_alpha, q_), estimate_, dot(r, r, weights())});
      }
      precondition(graph, strip, {add(r, minus_alpha, q_)}, r, z_);
      system_.combine(graph, strip, {estimate_, dot(r, z_)});
    });
    system_.reduce(graph, [](auto sums, Scalars s) {
      s[squares] = sums[0];
      s[beta] = sums[1].real() / s[rho].real();
      s[rho] = sums[1].real();
    });
    record_product(graph, [&](Index strip) {
      system_.combine(graph, strip,
                      {add(Space::x, step, p_), assign(p_, one, z_, beta, weights())});
    });
  }

 private:
  /// `gauge` turns a scaled estimate into the norm that the monitor expects.
  Ending iterate(double gauge, const Monitor& monitor) {
    std::optional<Ending> ending = check_curvature();
    if (ending) return *ending;
    execute([&](Graph& graph) { record_iteration(graph); },
            [&] {
              ending =
                  monitor((scales_estimate_ ? gauge : 1) * std::sqrt(system_.seen[squares].real()));
              if (!ending) ending = check_curvature();
              return !ending;
            });
    return *ending;
  }

  void record_product(Graph& graph, const std::function<void(Index)>& set_direction) {
    system_.sweep(graph, p_, q_, set_direction,
                  [&](Index strip) { system_.combine(graph, strip, {dot(p_, q_)}); });
    system_.reduce(graph, [](auto sums, Scalars s) {
      s[curvature] = sums[0].real();
      s[minus_alpha] = -s[rho].real() / sums[0].real();
      s[step] = -s[minus_alpha] * s[scale];
    });
  }

  std::optional<Ending> check_curvature() const {
    const double along_p = system_.seen[curvature].real();
    if (!std::isfinite(along_p)) return Ending::diverged;
    if (along_p > 0 && std::isfinite(system_.seen[step].real())) return std::nullopt;
    // With a tolerance of nothing, the sums underflow in the end.
    return std::sqrt(system_.seen[squares].real()) < 1e-30 && system_.seen[beta] != 0.0
               ? Ending::claimed
               : Ending::indefinite;
  }

  bool scales_estimate_;
  Operation estimate_;
  VectorId p_ = system_.vector();
  VectorId q_ = system_.vector();
  /// The preconditioned residual is stored only where it is costly.
  VectorId z_ = preconditioner_ == Preconditioner::ilu ? system_.vector() : r;
};

}  // namespace

std::unique_ptr<Iteration> make_cg(Runtime& runtime, System& system, Preconditioner preconditioner,
                                   bool scales_estimate) {
  return std::make_unique<ConjugateGradients>(runtime, system, preconditioner, scales_estimate);
}

}  // namespace outcore::sparse
