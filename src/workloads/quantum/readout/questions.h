/// What may be asked of a state. Masks and indices are over *wires*: the circuit's qubits that are
/// simulated, in their order.
#pragma once

#include <algorithm>
#include <complex>
#include <span>
#include <vector>

#include "outcore/array_file.h"
#include "workloads/quantum/bits.h"

namespace outcore::quantum {

/// A Y is in both.
struct Pauli {
  Mask flips = 0;
  Mask signs = 0;
};

struct Questions {
  Index top = 0;
  std::span<const Pauli> paulis = {};
  std::span<const Mask> amplitudes = {};
  const Output* state = nullptr;
  Index shots = 0;
  Mask measured = 0;
  std::uint64_t seed = 0;

  /// The most outcomes that are held at once.
  Index outcomes() const {
    return std::min<Index>(shots, std::max<Index>(256, Index{2} << size_of(measured)));
  }
};

struct Ranked {
  double probability;
  Mask index;
};

struct Outcome {
  Mask value;
  Index count;
};

/// None is divided by `norm`.
struct Answers {
  double norm = 1;  ///< The sum of the squared magnitudes.
  std::vector<Ranked> top;
  std::vector<double> expectations;
  std::vector<std::complex<double>> amplitudes;
  std::vector<Outcome> outcomes;
};

}  // namespace outcore::quantum
