/// The readers of stencil programs and of OpenQASM.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fuzz/targets.h"
#include "io/npy/header.h"
#include "runtime/engine.h"
#include "support/parts.h"
#include "workloads/quantum/parameters.h"
#include "workloads/quantum/qasm/reader.h"
#include "workloads/quantum/survey.h"
#include "workloads/stencil/arrangement.h"
#include "workloads/stencil/language/syntax.h"

namespace outcore::fuzz {
namespace {

/// A file of zeros, written once.
std::filesystem::path zeros(const Rig& rig, const std::vector<Index>& shape) {
  const std::string name = fmt::format("{}.npy", fmt::join(shape, "x"));
  if (std::filesystem::exists(rig.folder / name)) return rig.folder / name;
  return rig.write(name, format_npy_header(Scalar::float32, shape) +
                             std::string(product_of(shape) * sizeof(float), '\0'));
}

void check_instruction(const quantum::Circuit& circuit, std::size_t n) {
  using Kind = quantum::Instruction::Kind;
  const quantum::Instruction& instruction = circuit.instructions[n];
  std::vector<std::uint32_t> qubits;
  for (const auto operand : circuit.operands_of(instruction)) qubits.push_back(operand.qubit);
  std::sort(qubits.begin(), qubits.end());
  demand(qubits.empty() || qubits.back() < circuit.qubits, "a qubit exists");
  demand(std::adjacent_find(qubits.begin(), qubits.end()) == qubits.end(), "qubits differ");
  if (instruction.kind == Kind::gate) {
    for (const quantum::Complex entry : circuit.matrix_of(instruction)) {
      demand(std::norm(entry) < 1.01, "a gate's entries are those of a unitary");
    }
  } else if (instruction.kind == Kind::jump || instruction.kind == Kind::jump_unless) {
    demand(instruction.argument > n && instruction.argument <= circuit.instructions.size(),
           "a jump goes forward, within the circuit");
  } else if (instruction.kind == Kind::repeat) {
    demand(instruction.argument < n, "a loop goes back");
  } else if (instruction.kind == Kind::measure) {
    demand(instruction.argument < quantum::classical_bits(circuit), "a measured bit exists");
  }
  if (instruction.kind == Kind::jump_unless || instruction.kind == Kind::assign) {
    const quantum::Condition& condition = circuit.conditions[instruction.first];
    std::vector<bool> bits(quantum::classical_bits(circuit), n % 2 == 1);
    try {
      instruction.kind == Kind::assign ? condition.assign(bits) : void(condition.holds(bits));
    } catch (const quantum::Condition::Undefined&) {
    }
  }
}

}  // namespace

void feed_stencil(Rig& rig, std::string_view input) {
  using Kind = stencil::Statement::Kind;
  const auto parts = parts_of(input, 2);
  const stencil::SourceText source{"a.stencil", std::string(parts[0])};
  StencilOptions options{.steps = 4};
  for (const stencil::Statement& statement : stencil::parse_statements(source)) {
    const std::string name(statement.target.name);
    if (statement.kind == Kind::input) options.inputs.emplace_back(name, zeros(rig, {8, 8}));
    if (statement.kind == Kind::frames) options.inputs.emplace_back(name, zeros(rig, {4, 8, 8}));
    if (statement.kind == Kind::series || statement.kind == Kind::points) {
      options.inputs.emplace_back(name, zeros(rig, {4, 2}));
    }
    if (statement.kind == Kind::record) options.outputs.emplace_back(name, "record.npy");
    if (statement.kind == Kind::param && parts.size() > 1 && options.settings.empty()) {
      options.settings.emplace_back(name, parts[1]);
    }
  }
  detail::Engine::of(rig.runtime)->clear_warnings();
  stencil::arranged(stencil::check_program(rig.runtime, source, options), {}, false);
}

void feed_qasm(Rig& rig, std::string_view input) {
  // No include may leave the rig's folder.
  for (const std::string_view way_out : {"\"/", "'/", ".."}) {
    if (input.find(way_out) != std::string_view::npos) return;
  }
  const auto parts = parts_of(input, 3);
  detail::Engine::of(rig.runtime)->files.close_kept();
  rig.write("more.inc", parts.size() > 1 ? parts[1] : "");
  quantum::Settings settings;
  if (parts.size() > 2) settings.emplace_back("theta", parts[2]);
  const auto admit = [](std::uint64_t bytes) {
    if (bytes > 16 * mib) throw BudgetError("the circuit is too large", bytes, 0);
  };
  const bool varies = parts[0].starts_with("// gradient");
  const quantum::Circuit circuit =
      quantum::read_qasm(rig.runtime, {rig.folder / "a.qasm", std::string(parts[0])}, settings,
                         admit, {.varies_settings = varies});
  const std::vector values(circuit.parameters.size(), 0.5);
  const quantum::Binding binding(circuit, values);
  if (binding.find_undefined() == nullptr) binding.gradient(circuit.matrices);
  for (std::size_t n = 0; n < circuit.instructions.size(); ++n) check_instruction(circuit, n);
  demand(quantum::Survey(circuit, false).wire_of.size() == circuit.qubits, "all are surveyed");
}

}  // namespace outcore::fuzz
