/// Iterative refinement (Wilkinson, "Rounding Errors in Algebraic Processes", 1963). Each step
/// solves for the residual, which is computed in double precision, and adds the result to x. The
/// size of that correction also measures the error of x.
#pragma once

#include "support/numbers.h"
#include "workloads/dense/factors.h"
#include "workloads/dense/residual.h"

namespace outcore::dense {

/// A⁻¹ = C·(L·U)⁻¹·R, for the factors of R·A·C.
template <class T>
struct ScaledLu {
  Lu<T> lu;
  Scales scales;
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

/// The refinement of one B, which is cut like A. It keeps x in double precision.
template <class T>
class Refinement {
  using W = Wide<T>;

 public:
  /// Errors are measured with `gauge`.
  Refinement(Runtime& runtime, ScaledLu<T> factors, Matrix<W> b, Scales gauge, Purpose purpose);

  /// Refines each of `all` until none gains any more, with one pass over A and two over the factors
  /// for each step. They share their factors. It may throw `Overflow`.
  static void run(const std::vector<Refinement*>& all, const Pass<W>& pass, Block<Norms> norms);

  const Matrix<W>& x() const { return x_; }
  const Accuracy& accuracy() const { return accuracy_; }

 private:
  struct Column;

  void record_sides(Graph& graph, const Matrix<Column>& columns, const Matrix<T>& sides) const;
  void record_update(Graph& graph, const Matrix<Column>& columns, const Matrix<T>& sides) const;
  void record_copy_of_b(Graph& graph, Index i, Index j) const;
  void record_accuracy(Graph& graph, const Matrix<Column>& columns, Block<BackwardErrors> errors);

  Runtime& runtime_;
  ScaledLu<T> factors_;
  Scales gauge_;
  Purpose purpose_;
  Matrix<W> b_;
  Matrix<W> x_;
  Matrix<W> residual_;
  int steps_ = 0;
  Accuracy accuracy_{{HUGE_VAL, HUGE_VAL}, HUGE_VAL, HUGE_VAL, 0};
};

}  // namespace outcore::dense
