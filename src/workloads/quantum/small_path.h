/// A small state takes less time to advance than a graph takes to start. So all branches of a small
/// circuit are followed within one task, with their states in its workspace.
#pragma once

#include "workloads/quantum/path.h"

namespace outcore::quantum {

inline bool is_small(const Shape& shape) { return shape.groups() == 1 && shape.qubits <= 14; }

/// The workspace for so many states at once.
Index small_path_bytes(const Shape& shape, Index states);

/// All qubits are 0, unless there are `initial` amplitudes. It answers only for shots and Pauli
/// strings, and counts its passes in `passes`.
std::unique_ptr<Path> start_small_path(const Runtime& runtime, const Shape& shape,
                                       std::span<std::byte> workspace, const std::byte* initial,
                                       Index& passes);

}  // namespace outcore::quantum
