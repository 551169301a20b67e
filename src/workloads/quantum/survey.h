/// What one look through a circuit shows.
#pragma once

#include <optional>

#include "workloads/quantum/bits.h"
#include "workloads/quantum/circuit.h"

namespace outcore::quantum {

/// The memory for a gate in its several forms on the way to a kernel.
inline Index staging_bytes(const Instruction& gate) {
  return 512 + 4 * (Index{sizeof(Complex)} << (2 * gate.targets));
}

struct Survey {
  static constexpr int no_wire = -1;

  /// A qubit that no gate touches gets no wire, unless `every_qubit`. Any qubit may be 1 at
  /// the start if it `has_initial_state`.
  Survey(const Circuit& circuit, bool every_qubit, bool has_initial_state = false);

  /// Whether nothing after this measurement depends on it.
  bool is_final(const Circuit& circuit, std::size_t measurement) const;
  /// A string of bits for all of the circuit's qubits.
  std::string bits_of(Mask index) const;

  std::vector<int> wire_of;
  int wires = 0;
  Index gates = 0;
  Index bytes_to_stage = 0;
  Index measurements = 0;
  Index measured_bits = 0;  ///< The registers' bits that a measurement or an assignment sets.
  bool has_loops = false;   ///< Then any instruction may run many times.
  /// The measurements, resets and noise that may divide the shots, and the first of them.
  Index forks = 0;
  bool has_noise = false;
  std::optional<Instruction> first_fork;

 private:
  /// Returns each qubit's first gate, where one in a loop counts as the loop's first instruction.
  std::vector<std::size_t> find_uses(const Circuit& circuit);

  /// One past the last instruction that changes each qubit, and that reads each classical bit.
  /// An instruction in a loop counts as the loop's last.
  std::vector<std::size_t> changes_end_;
  std::vector<std::size_t> reads_end_;
};

std::size_t classical_bits(const Circuit& circuit);

class NoiseModel;

/// Adds a register, and measurements of all qubits into it, with their noise.
void measure_all(Circuit& circuit, const NoiseModel& noise);

/// Makes gates of the swaps that involve a qubit below `end`.
void spell_out_swaps(Circuit& circuit, std::uint32_t end);

}  // namespace outcore::quantum
