/// Factors whose solutions are refined, with all that this takes.
#pragma once

#include "workloads/dense/refinement.h"

namespace outcore::dense {

/// From this relative error on, no digit can be trusted.
constexpr double no_digit = 0.1;

template <class T>
struct RefinedFactors {
  using W = Wide<T>;

  Steps steps;
  Goal goal;
  Pass<W> pass;  ///< Over A.
  Matrix<Norms> norms;
  std::optional<ScaledFactors<T>> factors = {};
  /// The first scales. B's errors are measured with these, as later ones may excuse too much.
  std::optional<Scales> gauge = {};
  bool is_rescaled = false;  ///< The factors' scales come from the probes.

  /// Solves for `b`, beside `probes` if there are any. It may throw `Overflow` or `Distrust`.
  Refinement<T> refine(const Matrix<W>& b, Refinement<T>* probes = nullptr) const;
  /// Throws `Distrust` if the backward error is far above rounding.
  void require_stability(const Refinement<T>& refinement) const;
  /// In the goal's precision.
  void save(const Matrix<W>& x, const Output& output, int dimensions) const;
  /// Loads B, and does all of the above.
  void solve(const MatrixFile& b, const Output& output) const;
};

}  // namespace outcore::dense
