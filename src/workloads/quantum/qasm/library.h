/// The gates of qelib1.inc and stdgates.inc, and those that Qiskit, Braket, pytket and BQSKit write
/// without defining them. Each has its exporter's matrix, global phase included.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "workloads/quantum/qasm/unitary.h"

namespace outcore::quantum::qasm {

inline constexpr std::size_t most_library_angles = 7;

struct LibraryGate {
  std::string_view name;  ///< In lower case.
  std::uint32_t angles;
  std::uint32_t controls;  ///< They come before the targets.
  std::uint32_t targets;
  Unitary (*matrix)(std::span<const double> angles);  ///< Null for a gate that does nothing.
};

/// Gates of one name stand together, and differ in their number of angles.
std::span<const LibraryGate> library();

}  // namespace outcore::quantum::qasm
