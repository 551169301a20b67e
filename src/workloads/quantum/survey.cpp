#include "workloads/quantum/survey.h"

#include <algorithm>
#include <numeric>

#include "workloads/quantum/noise/model.h"

namespace outcore::quantum {

using Kind = Instruction::Kind;

Survey::Survey(const Circuit& circuit, bool every_qubit, bool has_initial_state)
    : changes_end_(circuit.qubits), reads_end_(classical_bits(circuit)) {
  const std::size_t count = circuit.instructions.size();
  const std::vector<std::size_t> first_gate = find_uses(circuit);
  for (const std::size_t first : first_gate) {
    wire_of.push_back(first < count || every_qubit || has_initial_state ? wires++ : no_wire);
  }

  std::vector<bool> written(reads_end_.size());
  for (std::size_t n = 0; n < count; ++n) {
    const Instruction& instruction = circuit.instructions[n];
    const bool measures = instruction.kind == Kind::measure;
    measurements += measures ? 1 : 0;
    if (measures) written[instruction.argument] = true;
    if (instruction.kind == Kind::assign) {
      const auto [first, size] = circuit.conditions[instruction.first].writes();
      std::fill_n(written.begin() + first, size, true);
    }
    const bool resets =
        instruction.kind == Kind::reset &&
        (has_initial_state || first_gate[circuit.operands_of(instruction)[0].qubit] < n);
    const bool is_noise = instruction.kind == Kind::noise;
    has_noise = has_noise || is_noise;
    if ((resets || is_noise || (measures && !is_final(circuit, n))) && forks++ == 0)
      first_fork = instruction;
  }
  measured_bits = std::count(written.begin() + circuit.variable_bits, written.end(), true);
}

std::vector<std::size_t> Survey::find_uses(const Circuit& circuit) {
  const std::size_t count = circuit.instructions.size();
  std::vector<std::size_t> first_gate(circuit.qubits, count);
  // The outermost loop around instruction n, or that instruction alone.
  std::size_t start = count;
  std::size_t end = count;
  for (std::size_t n = count; n-- > 0;) {
    const Instruction& instruction = circuit.instructions[n];
    if (n < start) {
      start = instruction.kind == Kind::repeat ? instruction.argument : n;
      end = n + 1;
    }
    const bool is_gate = instruction.kind == Kind::gate || instruction.kind == Kind::swap;
    gates += is_gate ? 1 : 0;
    bytes_to_stage += staging_bytes(instruction);
    has_loops = has_loops || instruction.kind == Kind::repeat;
    if (is_gate || instruction.kind == Kind::reset || instruction.kind == Kind::noise) {
      for (const Operand operand : circuit.operands_of(instruction)) {
        changes_end_[operand.qubit] = std::max(changes_end_[operand.qubit], end);
        if (instruction.kind != Kind::reset) first_gate[operand.qubit] = start;
      }
    } else if (instruction.kind == Kind::jump_unless || instruction.kind == Kind::assign) {
      for (const auto [first, size] : circuit.conditions[instruction.first].reads()) {
        for (std::size_t& last : std::span(reads_end_).subspan(first, size))
          last = std::max(last, end);
      }
    }
  }
  return first_gate;
}

bool Survey::is_final(const Circuit& circuit, std::size_t measurement) const {
  const Instruction& instruction = circuit.instructions[measurement];
  return changes_end_[circuit.operands_of(instruction)[0].qubit] <= measurement &&
         reads_end_[instruction.argument] <= measurement;
}

std::string Survey::bits_of(Mask index) const {
  std::string bits(wire_of.size(), '0');
  std::transform(wire_of.rbegin(), wire_of.rend(), bits.begin(),
                 [&](int wire) { return wire != no_wire && (index & bit(wire)) != 0 ? '1' : '0'; });
  return bits;
}

std::size_t classical_bits(const Circuit& circuit) {
  return std::accumulate(circuit.registers.begin(), circuit.registers.end(),
                         std::size_t{circuit.variable_bits});
}

void measure_all(Circuit& circuit, const NoiseModel& noise) {
  if (circuit.conditions.empty()) circuit.registers.clear();
  const auto first_bit = static_cast<std::uint32_t>(classical_bits(circuit));
  circuit.registers.push_back(circuit.qubits);
  for (std::uint32_t qubit = 0; qubit < circuit.qubits; ++qubit) {
    const auto first = static_cast<std::uint32_t>(circuit.operands.size());
    for (const std::uint32_t channel : noise.channels_for("measure", {&qubit, 1}))
      circuit.instructions.push_back({Kind::noise, 1, 0, first, channel});
    circuit.instructions.push_back({Kind::measure, 1, 0, first, first_bit + qubit});
    circuit.operands.push_back({qubit, 0});
  }
}

void spell_out_swaps(Circuit& circuit, std::uint32_t end) {
  const auto matrix = static_cast<std::uint32_t>(circuit.matrices.size());
  circuit.matrices.reserve(matrix + 16);
  circuit.matrices.insert(circuit.matrices.end(), {1, 0, 0, 0, 0, 0, 1, 0, 0, 1, 0, 0, 0, 0, 0, 1});
  for (Instruction& instruction : circuit.instructions) {
    if (instruction.kind != Kind::swap) continue;
    const std::span<const Operand> pair = circuit.operands_of(instruction);
    if (pair[0].qubit >= end && pair[1].qubit >= end) continue;
    instruction.kind = Kind::gate;
    instruction.argument = matrix;
  }
}

}  // namespace outcore::quantum
