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

class Gmres final : public Iteration {
 public:
  Gmres(Runtime& runtime, System& system, Preconditioner preconditioner, Index restart)
      : Iteration(runtime, system, preconditioner), restart_(restart) {
    for (Index n = 0; n < restart; ++n) basis_.push_back(system.vector());
  }

  Ending run(double scale, double norm, const Monitor& monitor) override {
    LeastSquares problem(norm);
    std::optional<Ending> ending;
    for (Index count = 1; !ending; ++count) {
      execute([&](Graph& graph) { record_step(graph, count, norm); });
      std::vector<Complex> column;
      for (Index n = 0; n < count; ++n) column.push_back(system_.seen[element_of(n)]);
      norm = std::sqrt(system_.seen[squares].real());
      const bool added = problem.add(std::move(column), norm);
      ending = monitor(problem.residual());
      if (!ending && (count == restart_ || !added || !(norm > 0))) ending = Ending::restart;
    }
    const std::vector<Complex> y = problem.solution();
    if (!y.empty()) execute([&](Graph& graph) { record_update(graph, y, scale); });
    return *ending;
  }

  void record_iteration(Graph& graph) override { record_step(graph, (restart_ + 1) / 2, 1); }

 private:
  /// Makes the basis vector after the first `count`, the last of which still has length `norm`.
  void record_step(Graph& graph, Index count, double norm) {
    const VectorId last = basis_[count - 1];
    const VectorId next = basis_[count];
    const auto project = [&](Index strip) {
      for_groups(graph, strip, count, [&](Index n) { return dot(basis_[n], next); });
    };
    const auto subtract = [&](Index strip) {
      for_groups(graph, strip, count, [&](Index n) { return add(next, factor_of(n), basis_[n]); });
    };
    system_.compute(graph, [norm](Scalars s) {
      std::fill(s.begin() + of_basis, s.end(), 0);
      s[inverse_norm] = 1 / norm;
    });
    system_.sweep(
        graph, z_, next,
        [&](Index strip) {
          precondition(graph, strip, {assign(last, inverse_norm, last)}, last, z_);
        },
        project);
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

  /// x += scale · M⁻¹ · basis · y
  void record_update(Graph& graph, const std::vector<Complex>& y, double scale) {
    system_.compute(graph, [&y, scale](Scalars s) {
      for (Index n = 0; n < std::ssize(y); ++n) s[factor_of(n)] = y[n];
      s[inverse_norm] = scale;
    });
    system_.for_each_strip([&](Index strip) {
      for_groups(graph, strip, std::ssize(y),
                 [&](Index n) { return assign(r, factor_of(n), basis_[n], n == 0 ? zero : one); });
      precondition(graph, strip, {}, r, z_);
      system_.combine(graph, strip, {add(Space::x, inverse_norm, z_)});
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
};

}  // namespace

std::unique_ptr<Iteration> make_gmres(Runtime& runtime, System& system,
                                      Preconditioner preconditioner, Index restart) {
  return std::make_unique<Gmres>(runtime, system, preconditioner, restart);
}

}  // namespace outcore::sparse
