/// Tells the user why an iteration has not converged, and what to try.
#pragma once

#include <string>

#include "outcore/solve.h"
#include "workloads/sparse/krylov/convergence.h"
#include "workloads/sparse/krylov/survey.h"

namespace outcore::sparse {

/// As messages spell an iterative method.
const char* name_of(Method method);

struct Diagnosis {
  using State = Convergence::State;

  /// It does not name the matrix.
  std::string cause() const;
  std::string advice() const;
  /// Whether the last iterate may be of any use.
  bool may_keep_iterate() const;

  const Convergence& at;
  const Survey& survey;
  Method method;
  double tolerance;
  Precision working;
  Precision stored;  ///< Of the matrix in its file.
  bool uses_multigrid;
  bool has_modes;
};

}  // namespace outcore::sparse
