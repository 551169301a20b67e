/// Which of the methods of `solve` iterate.
#pragma once

#include "outcore/solve.h"

namespace outcore {

constexpr bool is_iterative(Method method) { return method >= Method::cg; }

/// Whether `solve` takes an iterative method where it does not choose by cost: for a checkpoint of
/// 0.1.0, or with options that rule sparse factors out.
inline bool will_iterate(Method method, const MatrixFile& a) {
  return is_iterative(method) ||
         (method == Method::automatic && a.is_sparse() && a.size().rows > 20'000);
}

}  // namespace outcore
