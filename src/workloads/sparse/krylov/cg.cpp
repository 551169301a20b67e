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

  void run(std::span<Course> courses) override {
    if (activate(courses, [](const Course& course) { return !course.goes_on; }))
      execute([&](Graph& graph) { record_start(graph, courses); });
    // These turn a scaled estimate into the norm that the monitor expects.
    std::vector<double> gauges(system_.panel.width, 1);
    for (Course& course : courses) {
      const Complex first = system_.seen(course.column)[course.goes_on ? squares : first_squares];
      if (scales_estimate_) gauges[course.column] = course.norm / std::sqrt(first.real());
      course.ending = check_curvature(system_.seen(course.column));
    }
    iterate(courses, [&](const Course& course) {
      const std::span<const Complex> s = system_.seen(course.column);
      const auto ending = course.monitor(gauges[course.column] * std::sqrt(s[squares].real()));
      return ending ? ending : check_curvature(s);
    });
  }

  void record_iteration(Graph& graph) override {
    if (z_ == r) {
      system_.for_each_strip([&](Index strip) {
        system_.combine(graph, strip, {add(r, minus_alpha, q_), estimate_, dot(r, r, weights())});
      });
    } else {
      const auto set_z = precondition(graph, {add(r, minus_alpha, q_)}, r, z_);
      system_.for_each_strip([&](Index strip) {
        set_z(strip);
        system_.combine(graph, strip, {estimate_, dot(r, z_)});
      });
    }
    system_.reduce(graph, [](auto sums, Scalars s) {
      s[squares] = sums[0];
      s[beta] = sums[1].real() / s[rho].real();
      s[rho] = sums[1].real();
    });
    record_product(graph, [&](Index strip) {
      system_.combine(graph, strip,
                      {add(System::x, step, p_), assign(p_, one, z_, beta, weights())});
    });
  }

 private:
  void record_start(Graph& graph, std::span<const Course> courses) {
    compute(graph, courses, [](const Course& course, Scalars s) { s[scale] = course.scale; });
    const auto set_p = precondition(graph, {}, r, p_);
    system_.for_each_strip([&](Index strip) {
      set_p(strip);
      system_.combine(graph, strip, {dot(r, p_), estimate_});
    });
    system_.reduce(graph, [](auto sums, Scalars s) {
      s[rho] = sums[0].real();
      s[first_squares] = sums[1];
    });
    record_product(graph, [](Index) {});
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

  static std::optional<Ending> check_curvature(std::span<const Complex> s) {
    const double along_p = s[curvature].real();
    if (!std::isfinite(along_p)) return Ending::diverged;
    if (along_p > 0 && std::isfinite(s[step].real())) return std::nullopt;
    // With a tolerance of nothing, the sums underflow in the end.
    return std::sqrt(s[squares].real()) < 1e-30 && s[beta] != 0.0 ? Ending::claimed
                                                                  : Ending::indefinite;
  }

  bool scales_estimate_;
  Operation estimate_;
  VectorId p_ = system_.vector();
  VectorId q_ = system_.vector();
  /// The preconditioned residual is stored only where it is costly.
  VectorId z_ = is_diagonal() ? r : system_.vector();
};

}  // namespace

std::unique_ptr<Iteration> make_cg(Runtime& runtime, System& system, Preconditioner preconditioner,
                                   bool scales_estimate) {
  return std::make_unique<ConjugateGradients>(runtime, system, preconditioner, scales_estimate);
}

}  // namespace outcore::sparse
