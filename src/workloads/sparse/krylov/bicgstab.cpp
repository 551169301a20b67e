/// BiCGSTAB (van der Vorst, SIAM J. Sci. Stat. Comput. 13, 1992), preconditioned on the right.

#include "support/numbers.h"
#include "workloads/sparse/krylov/method.h"

namespace outcore::sparse {
namespace {

/// Zero at a breakdown, which leaves x as it is.
Complex quotient(Complex above, Complex below) {
  return is_finite(above / below) ? above / below : 0;
}

class BiCgStab final : public Iteration {
  enum : ScalarId {
    scale = 2,
    rho,
    squares,
    minus_alpha,
    alpha_step,
    minus_omega,
    omega_step,
    beta
  };

 public:
  using Iteration::Iteration;

  void run(std::span<Course> courses) override {
    activate_unended(courses);
    execute([&](Graph& graph) {
      compute(graph, courses, [](const Course& course, Scalars s) {
        s[scale] = course.scale;
        s[rho] = course.norm * course.norm;
        s[beta] = s[minus_omega] = 0;
      });
      system_.for_each_strip([&](Index strip) {
        system_.combine(graph, strip,
                        {assign(shadow_, one, r), assign(p_, one, r), assign(v_, one, r)});
      });
    });
    iterate(courses, [&](const Course& course) {
      const std::span<const Complex> s = system_.seen(course.column);
      const double left = std::sqrt(s[squares].real());
      const std::optional<Ending> ending = course.monitor(left);
      // The shadow is orthogonal to r, as far as rounding lets one tell.
      const bool breaks_down = s[beta] == 0.0 || std::abs(s[rho]) <= 1e-15 * course.norm * left;
      return !ending && breaks_down ? Ending::restart : ending;
    });
  }

  void record_iteration(Graph& graph) override {
    system_.sweep(graph, y_, v_,
                  precondition(graph, {add(p_, minus_omega, v_), assign(p_, one, r, beta)}, p_, y_),
                  [&](Index strip) { system_.combine(graph, strip, {dot(shadow_, v_)}); });
    system_.reduce(graph, [](auto sums, Scalars s) {
      s[minus_alpha] = -quotient(s[rho], sums[0]);
      s[alpha_step] = -s[minus_alpha] * s[scale];
    });
    system_.sweep(
        graph, y_, t_,
        precondition(graph, {add(System::x, alpha_step, y_), add(r, minus_alpha, v_)}, r, y_),
        [&](Index strip) {
          system_.combine(graph, strip, {dot(t_, r), dot(t_, t_)});
        });
    system_.reduce(graph, [](auto sums, Scalars s) {
      s[minus_omega] = -quotient(sums[0], sums[1]);
      s[omega_step] = -s[minus_omega] * s[scale];
    });
    system_.for_each_strip([&](Index strip) {
      system_.combine(
          graph, strip,
          {add(System::x, omega_step, y_), add(r, minus_omega, t_), dot(shadow_, r), dot(r, r)});
    });
    system_.reduce(graph, [](auto sums, Scalars s) {
      s[beta] = quotient(sums[0], s[rho]) * quotient(s[minus_alpha], s[minus_omega]);
      s[rho] = sums[0];
      s[squares] = sums[1];
    });
  }

 private:
  VectorId shadow_ = system_.vector();
  VectorId p_ = system_.vector();
  VectorId y_ = system_.vector();  ///< Whichever of p and r was preconditioned last.
  VectorId v_ = system_.vector();
  VectorId t_ = system_.vector();
};

}  // namespace

std::unique_ptr<Iteration> make_bicgstab(Runtime& runtime, System& system,
                                         Preconditioner preconditioner) {
  return std::make_unique<BiCgStab>(runtime, system, preconditioner);
}

}  // namespace outcore::sparse
