/// Iterative refinement (Wilkinson, "Rounding Errors in Algebraic Processes", 1963). Each step
/// solves for the residual, which is computed in double precision, and adds the result to x. The
/// size of that correction also measures the error of x.
#pragma once

#include <variant>

#include "support/numbers.h"
#include "support/scalars.h"
#include "workloads/dense/residual.h"
#include "workloads/dense/steps.h"
#include "workloads/dense/triangles.h"

namespace outcore::dense {

template <class T>
using AnyFactors = std::variant<Lu<T>, Triangles<T>>;

/// Solves in place. The second pass over the factors is a phase of that name.
template <class T>
void solve_in_place(Graph& graph, const AnyFactors<T>& factors, const std::vector<Rhs<T>>& sides,
                    std::string_view phase) {
  std::visit(
      [&](const auto& each) {
        each.forward(graph, sides);
        graph.phase(phase);
        each.backward(graph, sides);
      },
      factors);
}

/// A⁻¹ = C·(R·A·C)⁻¹·R, with the factors of R·A·C.
template <class T>
struct ScaledFactors {
  AnyFactors<T> of_scaled;
  Scales scales;
};

/// What a refinement aims at.
struct Goal {
  Precision precision;  ///< Of the solution. It may be higher than that of the factors.
  /// Whether it ends as soon as the backward error is that of rounding. Otherwise it goes on while
  /// anything gains, and the last correction then measures the error.
  bool stops_early;

  double epsilon() const { return epsilon_of(scalar_of(precision, false)); }
  /// The backward error at which it stops early. LU in the solution's precision leaves about as
  /// much, or more.
  double rounding(Index order) const {
    return std::max(1.0, std::sqrt(static_cast<double>(order)) / 4) * epsilon();
  }
};

/// The state of a refinement, for the worst column.
struct Accuracy {
  BackwardErrors backward;
  /// The last correction relative to x, as it is and with scaled unknowns.
  double change;
  double scaled_change;
  double scaled_size;  ///< ‖C⁻¹x‖∞.
};

enum class Purpose : std::uint8_t {
  solution,  ///< x holds only what the working precision can.
  probes,
  /// B is rounded anew at random for each step, so the corrections show how much that changes x.
  sensitivity,
};

/// The refinement of one B, whose tiles are as high as those of A. It keeps x in double precision.
template <class T>
class Refinement {
  using W = Wide<T>;

 public:
  /// Errors are measured with `gauge`.
  Refinement(Runtime& runtime, ScaledFactors<T> factors, Matrix<W> b, Scales gauge, Purpose purpose,
             Goal goal);

  /// Refines each of `all` until it is done or none gains any more, with one pass over A and two
  /// over the factors for each step. They share their factors. It may throw `Overflow`.
  static void run(const Steps& steps, std::vector<Refinement*> all, const Pass<W>& pass,
                  Block<Norms> norms);

  /// Only a refinement that stops early is ever done. Probes are when their corrections have become
  /// small, which those of a singular matrix do not.
  bool is_done() const;
  int steps() const { return steps_; }
  const Matrix<W>& x() const { return x_; }
  const Accuracy& accuracy() const { return accuracy_; }

 private:
  struct Column;

  static void record_step(Graph& graph, const std::vector<Refinement*>& all, const Pass<W>& pass,
                          Block<Norms> norms);
  void record_sides(Graph& graph, const Matrix<Column>& columns, const Matrix<T>& sides) const;
  void record_update(Graph& graph, const Matrix<Column>& columns, const Matrix<T>& sides) const;
  void record_copy_of_b(Graph& graph, Index i, Index j) const;
  void record_accuracy(Graph& graph, const Matrix<Column>& columns, Block<BackwardErrors> errors);

  Runtime& runtime_;
  ScaledFactors<T> factors_;
  Scales gauge_;
  Purpose purpose_;
  Goal goal_;
  Matrix<W> b_;
  Matrix<W> x_;
  Matrix<W> residual_;
  int steps_ = 0;
  Accuracy accuracy_{{HUGE_VAL, HUGE_VAL}, HUGE_VAL, HUGE_VAL, 0};
};

}  // namespace outcore::dense
