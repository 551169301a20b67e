/// MINRES (Paige and Saunders, SIAM J. Numer. Anal. 12, 1975), with a positive definite
/// preconditioner, as in Elman, Silvester and Wathen, "Finite Elements and Fast Iterative Solvers",
/// 2014, §4.1. It minimises the residual in the preconditioner's norm. The residual itself follows
/// from one more recurrence, so its estimate is of the norm that the tolerance is for.

#include "workloads/sparse/krylov/method.h"

namespace outcore::sparse {
namespace {

class Minres final : public Iteration {
  enum : ScalarId {
    scale = 2,
    r_squared,
    gamma,  ///< The norm of v, and the element below the diagonal in Lanczos's matrix.
    delta,  ///< The element on its diagonal.
    eta,
    cosine,
    sine,
    old_cosine,
    old_sine,
    // The factors of the operations on vectors.
    inverse_gamma,
    of_v,
    of_old_v,
    of_u,
    of_w,
    of_old_w,
    step,
    of_r,
    into_r,
    end_of_scalars
  };
  static_assert(end_of_scalars <= scalars_for(restart_like_minres));

 public:
  Minres(Runtime& runtime, System& system, Preconditioner preconditioner, bool scales_estimate)
      : Iteration(runtime, system, preconditioner),
        estimate_(scales_estimate ? weighted_squares(r, system.inverse_sizes()) : dot(r, r)) {}

  void run(std::span<Course> courses) override {
    if (activate(courses, [](const Course& course) { return !course.goes_on; }))
      execute([&](Graph& graph) { record_start(graph, courses); });
    for (Course& course : courses) course.ending = check_breakdown(course);
    iterate(courses, [&](const Course& course) {
      const auto ending = course.monitor(std::sqrt(system_.seen(course.column)[r_squared].real()));
      return ending ? ending : check_breakdown(course);
    });
  }

  void record_iteration(Graph& graph) override {
    record_norm_of_v(
        graph, {add(q_, of_old_v, old_v_), assign(old_v_, one, v_), assign(v_, one, q_, of_v)});
    system_.reduce(graph, [](auto sums, Scalars s) { rotate(s, root_of(sums[0])); });
    record_product(graph, {assign(u_, of_old_w, old_w_, of_u), add(u_, of_w, w_),
                           assign(old_w_, one, w_), assign(w_, one, u_), add(System::x, step, w_),
                           assign(r, into_r, v_, of_r), assign(u_, inverse_gamma, q_)});
  }

 private:
  static double root_of(Complex square) { return std::sqrt(std::max(square.real(), 0.0)); }
  /// Zero at a breakdown, which leaves x as it is.
  static double inverse_of(double value) { return std::isfinite(1 / value) ? 1 / value : 0; }

  /// Applies the last two rotations to the new column of Lanczos's matrix, and finds the next.
  static void rotate(Scalars s, double new_gamma) {
    const auto real = [&](ScalarId id) { return s[id].real(); };
    const double leading = real(cosine) * real(delta) - real(old_cosine) * real(sine) * real(gamma);
    const double inverse = inverse_of(std::hypot(leading, new_gamma));
    s[of_u] = inverse;
    s[of_w] = -(real(sine) * real(delta) + real(old_cosine) * real(cosine) * real(gamma)) * inverse;
    s[of_old_w] = -real(old_sine) * real(gamma) * inverse;
    s[old_cosine] = std::exchange(s[cosine], leading * inverse);
    s[old_sine] = std::exchange(s[sine], inverse == 0 ? 1 : new_gamma * inverse);
    s[step] = real(cosine) * real(eta) * real(scale);
    s[of_r] = real(sine) * real(sine);
    s[into_r] = -real(cosine) * real(eta) * inverse;
    s[eta] *= -real(sine);
    s[of_old_v] = -new_gamma * real(inverse_gamma);
    s[gamma] = new_gamma;
    s[inverse_gamma] = inverse_of(new_gamma);
  }

  void record_start(Graph& graph, std::span<const Course> courses) {
    compute(graph, courses, [](const Course& course, Scalars s) {
      s[scale] = course.scale;
      s[cosine] = s[old_cosine] = 1;
      s[sine] = s[old_sine] = s[of_old_v] = 0;
    });
    record_norm_of_v(graph, {assign(v_, one, r), assign(old_v_, zero, r), assign(w_, zero, r),
                             assign(old_w_, zero, r)});
    system_.reduce(graph, [](auto sums, Scalars s) {
      s[eta] = s[gamma] = root_of(sums[0]);
      s[inverse_gamma] = inverse_of(s[gamma].real());
    });
    record_product(graph, {assign(u_, inverse_gamma, q_)});
  }

  /// After `steps`, q = M⁻¹ · v. The sum is v · q.
  void record_norm_of_v(Graph& graph, std::vector<Operation> steps) {
    const auto set_q = precondition(graph, std::move(steps), v_, q_);
    system_.for_each_strip([&](Index strip) {
      set_q(strip);
      system_.combine(graph, strip, {dot(v_, q_)});
    });
  }

  /// After `steps`, q = A · u.
  void record_product(Graph& graph, std::initializer_list<Operation> steps) {
    system_.sweep(
        graph, u_, q_, [&](Index strip) { system_.combine(graph, strip, steps); },
        [&](Index strip) {
          system_.combine(graph, strip, {dot(u_, q_), estimate_});
        });
    system_.reduce(graph, [](auto sums, Scalars s) {
      s[delta] = sums[0].real();
      s[of_v] = -s[delta] * s[inverse_gamma];
      s[r_squared] = sums[1];
    });
  }

  std::optional<Ending> check_breakdown(const Course& course) const {
    const std::span<const Complex> s = system_.seen(course.column);
    if (!is_finite(s[delta]) || !is_finite(s[gamma])) return Ending::diverged;
    return s[inverse_gamma] == 0.0 ? std::optional(Ending::restart) : std::nullopt;
  }

  Operation estimate_;
  /// Lanczos's last two vectors, which are not normalised.
  VectorId v_ = system_.vector();
  VectorId old_v_ = system_.vector();
  VectorId u_ = system_.vector();  ///< M⁻¹ · v, normalised.
  VectorId q_ = system_.vector();
  /// The last two directions of x.
  VectorId w_ = system_.vector();
  VectorId old_w_ = system_.vector();
};

}  // namespace

std::unique_ptr<Iteration> make_minres(Runtime& runtime, System& system,
                                       Preconditioner preconditioner, bool scales_estimate) {
  return std::make_unique<Minres>(runtime, system, preconditioner, scales_estimate);
}

}  // namespace outcore::sparse
