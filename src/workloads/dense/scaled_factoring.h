/// The graphs that survey A, factor R·A·C, and find the figures of A from those factors. The solves
/// that refine are made of these.
#pragma once

#include "workloads/dense/refined_factors.h"
#include "workloads/dense/solve_graph.h"

namespace outcore::dense {

/// How to factor.
struct Scheme {
  Method method = Method::lu;
  Op mirror = Op::adjoint;  ///< These two are as in `Triangles`.
  bool is_rotated = false;
};

template <class T>
class ScaledFactoring {
  using W = Wide<T>;

 public:
  /// The system and the findings must outlive it.
  ScaledFactoring(const Steps& steps, const System& system, Goal goal, Findings& findings);

  /// Finds the norms, and returns B unless only the factors are wanted. `more` may add to the
  /// graph. It may throw `Unsuitable`. With `soon`, it also rounds A for that method to factor.
  std::optional<Matrix<W>> survey(const std::function<void(Graph&, Survey<W>&)>& more = {},
                                  std::optional<Method> soon = {});
  /// Sets `kept.factors`, and finds the determinant and the probes for the condition. Except for
  /// LU, R and C are equal. It may throw `Breakdown`.
  void factor(const Scales& scales, const Scheme& scheme = {});
  /// The same with what the survey has rounded, which saves a pass over A. The scales are ones.
  void factor_as_surveyed(const Scales& ones, const Scheme& scheme);
  /// Ready to be refined: R⁻¹z, so that the scaled solutions are about as large as the scaled
  /// matrix's condition number.
  Refinement<T> make_probes(const Scales& gauge) const;
  /// Writes the system's output, if it has one.
  void deliver(const Refinement<T>& solution) const;
  /// Leaves the factors in the findings, if the system asks for them.
  void keep() const;

  RefinedFactors<T> kept;

 private:
  void run_graph(std::string_view phase, const std::function<void(Graph&)>& record) const;
  Pass<W> make_pass() const;
  AnyFactors<T> declare_factors(const Matrix<T>& a, const Scheme& scheme) const;
  void record_factoring(Graph& graph) const;
  void record_scaling(Graph& graph, const Matrix<T>& to, bool only_lower) const;
  void record_figures(Graph& graph) const;
  void multiply(Graph& graph, const Rhs<T>& x, double Scale::*side) const;

  const Steps& steps_;
  const System& system_;
  Findings& findings_;
  Tiling tiling_;
  std::optional<Matrix<T>> surveyed_;
  std::optional<Matrix<W>> row_sums_;  ///< For a factor file.
};

}  // namespace outcore::dense
