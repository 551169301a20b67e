/// A circuit as it comes from its file: definitions expanded, `for` loops unrolled, angles
/// evaluated.
#pragma once

#include <algorithm>
#include <complex>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "workloads/common/program_text.h"
#include "workloads/quantum/condition.h"
#include "workloads/quantum/qasm/formula.h"

namespace outcore::quantum {
namespace qasm {
struct LibraryGate;
}

using Complex = std::complex<double>;

/// The most qubits that an instruction's matrix acts on, its controls aside.
inline constexpr int most_instruction_targets = 3;

/// A qubit, numbered through the registers in the order of their declaration.
struct Operand {
  std::uint32_t qubit : 31;
  std::uint32_t negated : 1;  ///< A control that lets the gate act where it is 0.
};

struct Instruction {
  enum class Kind : std::uint8_t {
    /// `argument` is where its matrix starts: row by row, and the first target is the lowest bit of
    /// an index. With no target it is a phase.
    gate,
    swap,         ///< Of two qubits, with no control.
    measure,      ///< `argument` is the classical bit.
    reset,        ///< To 0.
    jump_unless,  ///< Goes forward to instruction `argument`, unless condition `first` holds.
    jump,         ///< Goes forward to instruction `argument`.
    repeat,       ///< Ends a `while`: goes back to instruction `argument`.
    assign,       ///< Runs condition `first`, which stores its value.
    noise,        ///< `argument` is a channel of the noise model.
  };

  Kind kind = Kind::gate;
  std::uint8_t targets = 0;
  std::uint16_t controls = 0;
  std::uint32_t first = 0;  ///< Where its operands start: the targets, then the controls.
  std::uint32_t argument = 0;
  workload::Place place = {};  ///< Of its statement in the main file.
};

/// An `input` that keeps no one value while the circuit is read.
struct Parameter {
  std::string name;
  double value = 0;                ///< Its setting, unless it is in the sets.
  std::optional<int> angle_width;  ///< It is an `angle` of so many bits.
};

/// A gate whose angles depend on parameters. No other gate shares its matrix.
struct VaryingGate {
  const qasm::LibraryGate* kind;
  std::uint32_t matrix;
  std::uint32_t first_angle;  ///< Its angles stand in a row on the tape.
  bool is_inverted;
  workload::Place place;
};

struct Circuit {
  std::uint32_t qubits = 0;
  /// The first classical bits hold variables, which are not part of a shot's outcome.
  std::uint32_t variable_bits = 0;
  /// The sizes of the classical registers, in the order of declaration, which numbers their bits.
  std::vector<std::uint32_t> registers;
  std::vector<Instruction> instructions;
  std::vector<Operand> operands;
  std::vector<Complex> matrices;
  std::vector<Condition> conditions;
  /// The Pauli strings whose expectation values the file itself asks for.
  std::vector<std::string> expect;
  /// Where the file asks for shots in another basis than the computational one.
  std::optional<workload::Place> other_basis;
  std::vector<Parameter> parameters;
  std::vector<qasm::Node> tape;
  std::vector<VaryingGate> varying;  ///< In the order of their matrices.

  /// It is null for any other instruction.
  const VaryingGate* varying_of(const Instruction& gate) const {
    const auto found = std::ranges::lower_bound(varying, gate.argument, {}, &VaryingGate::matrix);
    const bool is_it = found != varying.end() && found->matrix == gate.argument;
    return is_it && gate.kind == Instruction::Kind::gate ? &*found : nullptr;
  }
  std::span<const Operand> operands_of(const Instruction& instruction) const {
    const std::size_t count = std::size_t{instruction.targets} + instruction.controls;
    return count == 0 ? std::span<const Operand>{}
                      : std::span(operands).subspan(instruction.first, count);
  }
  std::span<const Complex> matrix_of(const Instruction& gate) const {
    return std::span(matrices).subspan(gate.argument, std::size_t{1} << (2U * gate.targets));
  }
};

}  // namespace outcore::quantum
