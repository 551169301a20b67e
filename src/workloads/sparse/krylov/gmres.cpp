/// Restarted GMRES (Saad and Schultz, SIAM J. Sci. Stat. Comput. 7, 1986), preconditioned on the
/// right. The basis is kept orthogonal by classical Gram–Schmidt, twice, which takes three passes
/// over it (Giraud, Langou and Rozložník, Comput. Math. Appl. 50, 2005).

#include "workloads/sparse/krylov/method.h"

namespace outcore::sparse {
namespace {

/// Each basis vector has two more: a factor to add it with, and its element of the new column.
enum : ScalarId { inverse_norm = 2, squares, of_basis };
constexpr ScalarId factor_of(Index n) { return static_cast<ScalarId>(of_basis + 2 * n); }
constexpr ScalarId element_of(Index n) { return factor_of(n) + 1; }

/// min ‖β·e₁ − H·y‖₂ for a Hessenberg H that grows by columns, through Givens rotations.
class LeastSquares {
 public:
  explicit LeastSquares(double norm) : side_{norm} {}

  /// Leaves out a column that depends on the others, and then returns false.
  bool add(std::vector<Complex> column, double below) {
    for (std::size_t n = 0; n < rotations_.size(); ++n)
      rotate(rotations_[n], column[n], column[n + 1]);
    const double length = std::hypot(std::abs(column.back()), below);
    if (!(length > 0) || !std::isfinite(length)) return false;
    rotations_.emplace_back(std::exchange(column.back(), length) / length, below / length);
    side_.emplace_back(0);
    rotate(rotations_.back(), side_[side_.size() - 2], side_.back());
    columns_.push_back(std::move(column));
    return true;
  }
  double residual() const { return std::abs(side_.back()); }

  std::vector<Complex> solution() const {
    std::vector<Complex> y(side_.begin(), side_.end() - 1);
    for (std::size_t col = y.size(); col-- > 0;) {
      y[col] /= columns_[col][col];
      for (std::size_t row = 0; row < col; ++row) y[row] -= columns_[col][row] * y[col];
    }
    return y;
  }

 private:
  using Rotation = std::pair<Complex, double>;
  static void rotate(const Rotation& by, Complex& upper, Complex& lower) {
    const auto [cosine, sine] = by;
    std::tie(upper, lower) =
        std::pair(std::conj(cosine) * upper + sine * lower, cosine * lower - sine * upper);
  }

  std::vector<std::vector<Complex>> columns_;
  std::vector<Rotation> rotations_;
  std::vector<Complex> side_;
};

/// What a column has of its cycle so far.
struct Cycle {
  LeastSquares problem;
  double norm = 1;  ///< Of its last basis vector.
  std::vector<Complex> solution = {};
};

class Gmres final : public Iteration {
 public:
  Gmres(Runtime& runtime, System& system, Preconditioner preconditioner, Index restart)
      : Iteration(runtime, system, preconditioner), restart_(restart) {
    for (Index n = 0; n < restart; ++n) basis_.push_back(system.vector());
  }

  void run(std::span<Course> courses) override {
    for (const Course& course : courses)
      cycles_[course.column] = {LeastSquares(course.norm), course.norm};
    for (Index count = 1; activate_unended(courses); ++count) {
      execute([&](Graph& graph) { record_step(graph, count); });
      for (Course& course : courses) {
        if (!course.ending) extend(course, count);
      }
    }
    for (Index count = 1; count <= restart_; ++count) {
      const auto has_as_many = [&](const Course& course) {
        return std::ssize(cycles_[course.column].solution) == count;
      };
      if (activate(courses, has_as_many))
        execute([&](Graph& graph) { record_update(graph, courses, count); });
    }
  }

  void record_iteration(Graph& graph) override { record_step(graph, (restart_ + 1) / 2); }

 private:
  /// Takes in what step `count` has found.
  void extend(Course& course, Index count) {
    const std::span<const Complex> s = system_.seen(course.column);
    Cycle& cycle = cycles_[course.column];
    std::vector<Complex> column;
    for (Index n = 0; n < count; ++n) column.push_back(s[element_of(n)]);
    cycle.norm = std::sqrt(s[squares].real());
    const bool added = cycle.problem.add(std::move(column), cycle.norm);
    course.ending = course.monitor(cycle.problem.residual());
    if (!course.ending && (count == restart_ || !added || !(cycle.norm > 0)))
      course.ending = Ending::restart;
    if (course.ending) cycle.solution = cycle.problem.solution();
  }

  /// Makes the basis vector after the first `count`, the last of which has not been normalised yet.
  void record_step(Graph& graph, Index count) {
    const VectorId last = basis_[count - 1];
    const VectorId next = basis_[count];
    const auto project = [&](Index strip) {
      for_groups(graph, strip, count, [&](Index n) { return dot(basis_[n], next); });
    };
    const auto subtract = [&](Index strip) {
      for_groups(graph, strip, count, [&](Index n) { return add(next, factor_of(n), basis_[n]); });
    };
    system_.compute(graph, [this](Index column, Scalars s) {
      std::fill(s.begin() + of_basis, s.end(), 0);
      s[inverse_norm] = 1 / cycles_[column].norm;
    });
    system_.sweep(graph, z_, next,
                  precondition(graph, {assign(last, inverse_norm, last)}, last, z_), project);
    take_projections(graph, count);
    system_.for_each_strip([&](Index strip) {
      subtract(strip);
      project(strip);
    });
    take_projections(graph, count);
    system_.for_each_strip([&](Index strip) {
      subtract(strip);
      system_.combine(graph, strip, {dot(next, next)});
    });
    system_.reduce(graph, [](auto sums, Scalars s) { s[squares] = sums[0]; });
  }

  void take_projections(Graph& graph, Index count) {
    for (Index first = 0; first < count; first += basis_group) {
      system_.reduce(
          graph,
          [=](auto sums, Scalars s) {
            for (Index n = first; n < std::min(first + basis_group, count); ++n) {
              s[factor_of(n)] = -sums[n - first];
              s[element_of(n)] += sums[n - first];
            }
          },
          first / basis_group);
    }
  }

  /// x += scale · M⁻¹ · basis · solution, for solutions of `count` elements.
  void record_update(Graph& graph, std::span<const Course> courses, Index count) {
    compute(graph, courses, [this, count](const Course& course, Scalars s) {
      for (Index n = 0; n < count; ++n) s[factor_of(n)] = cycles_[course.column].solution[n];
      s[inverse_norm] = course.scale;
    });
    const auto set_r = [&](Index strip) {
      for_groups(graph, strip, count,
                 [&](Index n) { return assign(r, factor_of(n), basis_[n], n == 0 ? zero : one); });
    };
    const bool needs_all_of_r = preconditioner_ == Preconditioner::amg;
    if (needs_all_of_r) system_.for_each_strip(set_r);
    const auto set_z = precondition(graph, {}, r, z_);
    system_.for_each_strip([&](Index strip) {
      if (!needs_all_of_r) set_r(strip);
      set_z(strip);
      system_.combine(graph, strip, {add(System::x, inverse_norm, z_)});
    });
  }

  void for_groups(Graph& graph, Index strip, Index count,
                  const std::function<Operation(Index)>& step) {
    for (Index first = 0; first < count; first += basis_group) {
      std::vector<Operation> steps;
      for (Index n = first; n < std::min(first + basis_group, count); ++n) steps.push_back(step(n));
      system_.combine(graph, strip, steps, first / basis_group);
    }
  }

  Index restart_;
  VectorId z_ = system_.vector();
  std::vector<VectorId> basis_{r};
  std::vector<Cycle> cycles_ = std::vector(system_.panel.width, Cycle{LeastSquares(1)});
};

}  // namespace

std::unique_ptr<Iteration> make_gmres(Runtime& runtime, System& system,
                                      Preconditioner preconditioner, Index restart) {
  return std::make_unique<Gmres>(runtime, system, preconditioner, restart);
}

}  // namespace outcore::sparse
