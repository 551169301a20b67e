/// Where a reading puts the circuit. A large one is read twice: the first reading only counts, so
/// that the second can take exactly the memory that was admitted.
#pragma once

#include <fmt/core.h>

#include <utility>

#include "workloads/quantum/qasm/bounds.h"
#include "workloads/quantum/qasm/gates.h"
#include "workloads/quantum/qasm/reader.h"

namespace outcore::quantum::qasm {

class Builder {
 public:
  Builder(const Runtime& runtime, const Admit& admit) : runtime_(runtime), admit_(admit) {}

  /// Ends the first reading, and returns whether a second is needed. That must make the same calls.
  bool start_second_reading() {
    admit_(held_ + stored_bytes());
    // Variables come before the registers, whose bits were numbered without them.
    if (stores_ && size_.variable_bits == 0) return false;
    circuit_ = {};
    circuit_.instructions.reserve(size_.instructions);
    circuit_.operands.reserve(size_.operands);
    circuit_.matrices.reserve(size_.entries);
    circuit_.conditions.reserve(size_.conditions);
    circuit_.registers.reserve(size_.registers);
    circuit_.tape.reserve(size_.nodes);
    circuit_.varying.reserve(size_.varying);
    circuit_.variable_bits = size_.variable_bits;
    size_ = {};
    is_first_ = false;
    return stores_ = true;
  }

  Circuit finish(std::uint32_t qubits) {
    circuit_.qubits = qubits;
    circuit_.instructions.shrink_to_fit();
    circuit_.operands.shrink_to_fit();
    circuit_.matrices.shrink_to_fit();
    circuit_.conditions.shrink_to_fit();
    circuit_.tape.shrink_to_fit();
    circuit_.varying.shrink_to_fit();
    circuit_.parameters = std::move(parameters_);
    return std::move(circuit_);
  }

  /// Accounts for memory that a reading holds until it ends.
  void hold(std::uint64_t bytes) {
    if (!is_first_) return;
    held_ += bytes;
    admit_(held_);
  }
  /// Accounts for memory that one statement holds.
  void borrow(std::uint64_t bytes) {
    if (bytes > borrowed_) hold(bytes - std::exchange(borrowed_, bytes));
  }

  /// Names the statement that errors point at, and the one in the main file that leads to it.
  void move_to(const SourceText& source, Place place, Place in_main_file) {
    source_ = &source;
    place_ = place;
    in_main_file_ = in_main_file;
  }
  [[noreturn]] void refuse(std::string_view cause) const { source_->refuse(place_, cause); }

  Work done() const { return {size_.instructions, size_.steps}; }
  Work since(Work before) const {
    return {size_.instructions - before.instructions, size_.steps - before.steps};
  }
  /// Refuses now, if so much more work would pass a limit.
  void foresee(Work work, double times = 1) const {
    if (size_.instructions + times * work.instructions > most_instructions) {
      refuse(
          fmt::format("the circuit expands past the limit of {} instructions", most_instructions));
    }
    if (size_.steps + times * work.steps > most_steps) {
      refuse(
          fmt::format("expanding the circuit takes more than the limit of {} steps", most_steps));
    }
  }
  void spend(std::uint64_t steps) {
    runtime_.check_stop();
    foresee({.steps = steps});
    size_.steps += steps;
  }

  void add(Instruction::Kind kind, std::span<const std::uint32_t> targets,
           std::span<const Operand> controls = {}, std::uint32_t argument = 0) {
    if (controls.size() >= most_bits) refuse("this gate has too many controls");
    spend(targets.size() + controls.size());
    append({kind, static_cast<std::uint8_t>(targets.size()),
            static_cast<std::uint16_t>(controls.size()), size_.operands, argument});
    size_.operands += targets.size() + controls.size();
    if (!stores_) return;
    for (const std::uint32_t qubit : targets) circuit_.operands.push_back({qubit, 0});
    circuit_.operands.insert(circuit_.operands.end(), controls.begin(), controls.end());
  }

  /// Returns where it starts.
  std::uint32_t add_matrix(const Unitary& matrix) {
    const auto& entries = matrix.entries;
    if (stores_) circuit_.matrices.insert(circuit_.matrices.end(), entries.begin(), entries.end());
    return std::exchange(size_.entries, size_.entries + entries.size());
  }

  void set_parameter(std::uint32_t number, Parameter parameter) {
    hold(3 * sizeof(Parameter) + 2 * parameter.name.size());
    parameters_.resize(std::max<std::size_t>(parameters_.size(), number + 1));
    parameters_[number] = std::move(parameter);
    size_.has_parameters = true;
  }
  bool has_parameters() const { return size_.has_parameters; }

  std::uint32_t add_node(const Node& node) {
    spend(1);
    stop_storing_if_large();
    if (stores_) circuit_.tape.push_back(node);
    return size_.nodes++;
  }

  /// Returns where its matrix starts, which is the identity for now.
  std::uint32_t add_varying(const LibraryGate& gate, std::span<const Traced> angles,
                            bool is_inverted) {
    const std::uint32_t first_angle = size_.nodes;
    for (const Traced angle : angles)
      add_node(angle.varies() ? Node{{Term::Kind::parameter}, angle.node}
                              : Node{{.number = angle.value}});
    const std::uint32_t matrix = add_matrix(Unitary(gate.targets));
    ++size_.varying;
    if (stores_)
      circuit_.varying.push_back({&gate, matrix, first_angle, is_inverted, in_main_file_});
    return matrix;
  }

  void add_register(std::uint32_t bits) {
    ++size_.registers;
    if (stores_) circuit_.registers.push_back(bits);
  }

  /// Makes room for variables in the first `bits` classical bits.
  void cover_variables(std::uint32_t bits) {
    size_.variable_bits = std::max(size_.variable_bits, bits);
  }
  /// Where the registers start, which only the second reading knows.
  std::uint32_t first_register_bit() const { return circuit_.variable_bits; }

  void add_expectation(std::string pauli) {
    constexpr std::uint64_t bytes_to_answer = 512;
    hold(bytes_to_answer + 4 * pauli.size());
    if (stores_) circuit_.expect.push_back(std::move(pauli));
  }
  void note_other_basis() { circuit_.other_basis = in_main_file_; }

  /// Jumps that wait for `land`. Each one's `argument` is the one before it.
  enum class Jumps : std::uint32_t { none = ~0U };

  Jumps add_jump(Jumps others = Jumps::none) {
    return Jumps{
        append({.kind = Instruction::Kind::jump, .argument = static_cast<std::uint32_t>(others)})};
  }
  Jumps add_jump_unless(Condition condition) {
    return Jumps{append({.kind = Instruction::Kind::jump_unless,
                         .first = add_condition(std::move(condition)),
                         .argument = static_cast<std::uint32_t>(Jumps::none)})};
  }
  /// Makes the jumps go to the next instruction that is added.
  void land(Jumps jumps) {
    while (stores_ && jumps != Jumps::none) {
      Instruction& jump = circuit_.instructions[static_cast<std::uint32_t>(jumps)];
      jumps = Jumps{std::exchange(jump.argument, size_.instructions)};
    }
  }
  /// Goes back to a loop's test.
  void add_repeat(Jumps test) {
    append({.kind = Instruction::Kind::repeat, .argument = static_cast<std::uint32_t>(test)});
  }
  void add_assignment(Condition assignment) {
    append({.kind = Instruction::Kind::assign, .first = add_condition(std::move(assignment))});
  }

 private:
  /// The library, the table of shared matrices, and the work on small statements.
  static constexpr std::uint64_t fixed_bytes = 128U << 10U;
  /// A first reading stores the circuit for as long as it is no larger.
  static constexpr std::uint64_t most_bytes_at_first = 128U << 10U;

  /// The limits keep these within their types.
  struct Size {
    std::uint32_t instructions = 0;
    std::uint32_t operands = 0;
    std::uint32_t entries = 0;
    std::uint32_t conditions = 0;
    std::uint32_t registers = 0;
    std::uint32_t variable_bits = 0;
    std::uint32_t nodes = 0;
    std::uint32_t varying = 0;
    bool has_parameters = false;
    std::uint64_t condition_bytes = 0;
    std::uint64_t steps = 0;
  };

  std::uint64_t stored_bytes() const {
    return size_.instructions * sizeof(Instruction) + size_.operands * sizeof(Operand) +
           size_.entries * sizeof(Complex) + size_.conditions * sizeof(Condition) +
           size_.condition_bytes + size_.registers * sizeof(std::uint32_t) +
           size_.nodes * sizeof(Node) + size_.varying * sizeof(VaryingGate);
  }

  std::uint32_t add_condition(Condition condition) {
    constexpr std::uint64_t allocator_bytes = 64;
    borrow(3 * condition.bytes());
    // Turning digits into words takes quadratic time.
    spend(condition.bytes() * std::min<std::uint64_t>(condition.bytes(), most_digits) / 64);
    size_.condition_bytes += condition.bytes() + allocator_bytes;
    if (stores_) circuit_.conditions.push_back(std::move(condition));
    return size_.conditions++;
  }

  void stop_storing_if_large() {
    if (!is_first_ || !stores_ || stored_bytes() <= most_bytes_at_first) return;
    stores_ = false;
    circuit_ = {};
  }

  std::uint32_t append(Instruction instruction) {
    foresee({.instructions = 1});
    stop_storing_if_large();
    instruction.place = in_main_file_;
    if (stores_) circuit_.instructions.push_back(instruction);
    return size_.instructions++;
  }

  const Runtime& runtime_;
  const Admit& admit_;
  bool is_first_ = true;
  bool stores_ = true;
  Size size_;
  Circuit circuit_;
  std::vector<Parameter> parameters_;
  std::uint64_t held_ = fixed_bytes;
  std::uint64_t borrowed_ = 0;
  const SourceText* source_ = nullptr;
  Place place_ = {};
  Place in_main_file_ = {};
};

}  // namespace outcore::quantum::qasm
