/// Cuts gates into passes over the state, and each pass into sweeps over a group's chunks. Qubits
/// change positions on the way, as chunks are put back, so that no pass is spent on that alone.
/// On staging, see Häner and Steiger, "0.5 petabyte simulation of a 45-qubit quantum circuit",
/// arXiv:1704.01127.
#pragma once

#include "workloads/quantum/shape.h"
#include "workloads/quantum/staging/gate.h"

namespace outcore::quantum {

struct Layout {
  std::vector<int> qubit_at;  ///< By position.
  Mask unmixed = 0;           ///< The qubits that are still 0.

  std::vector<int> positions() const;
  /// The same with each qubit called by its wire.
  Layout wires(const std::vector<int>& qubit_of) const;
  Mask qubits_below(int position) const { return moved(below(position), qubit_at); }
};

struct Pass {
  /// A sweep that has no steps yet, since the values of its fused gates vary.
  struct Varying {
    std::size_t sweep;
    std::vector<Gate> gates;
  };

  Mask local = 0;  ///< Positions.
  Mask empty = 0;  ///< Groups that have a 1 at any of these positions hold only zeros.
  std::vector<Sweep> sweeps = {};
  std::vector<Varying> varying = {};
};

/// Returns at least one pass, and leaves `layout` as it is after them. The qubits in `wanted`, no
/// more than a block's, are local in the last.
std::vector<Pass> stage(const Shape& shape, Layout& layout, std::vector<Gate> gates, Mask wanted);

}  // namespace outcore::quantum
