/// Which qubits to hold together next, in a task or in the cache.
#pragma once

#include <span>

#include "workloads/quantum/staging/gate.h"

namespace outcore::quantum {

struct Selection {
  Mask among;
  int size;
  Mask fixed;  ///< Always selected.
  /// The low positions are held in any case, and only these qubits can be put there in time.
  Mask present;
  int low_positions;
  Mask favoured = 0;  ///< Their gates count double.

  bool allows(Mask qubits) const {
    return contains(among, qubits) && size_of(qubits) <= size &&
           size_of(qubits & ~present) <= size - low_positions;
  }

  /// The qubits that the gates ask for first, and then exchanged one by one while that lets more of
  /// them run, if `thorough`. There may be room left.
  Mask choose(std::span<const Gate> gates, bool thorough) const;
  /// Adds as many of `wanted` as it may.
  Mask extended(Mask qubits, Mask wanted) const;
};

/// Removes and returns the gates that can run with only `held` mixed.
std::vector<Gate> take_runnable(std::vector<Gate>& gates, Mask held);

}  // namespace outcore::quantum
