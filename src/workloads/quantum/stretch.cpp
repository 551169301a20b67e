#include "workloads/quantum/stretch.h"

#include "workloads/quantum/parameters.h"
#include "workloads/quantum/qasm/library.h"
#include "workloads/quantum/staging/steps.h"

namespace outcore::quantum {

Placement::Placement(const Circuit& circuit, const Instruction& instruction,
                     const std::vector<int>& wire_of, const std::vector<int>& qubit_of)
    : targets_(instruction.targets) {
  const std::span<const Operand> operands = circuit.operands_of(instruction);
  for (std::size_t n = 0; n < operands.size(); ++n) {
    const int qubit = qubit_of[wire_of[operands[n].qubit]];
    place_in_matrix_[qubit] = static_cast<std::uint8_t>(n);
    (n < targets_ ? roles_.targets : roles_.controls) |= bit(qubit);
    if (n >= targets_ && operands[n].negated == 0) roles_.ones |= bit(qubit);
  }
}

std::size_t Placement::entry(Mask row, Mask column, bool inverted) const {
  if (inverted) std::swap(row, column);
  return moved(row & roles_.targets, place_in_matrix_) << targets_ |
         moved(column & roles_.targets, place_in_matrix_);
}

Gate Placement::gate(std::span<const Complex> matrix, bool inverted) const {
  return simplified(Gate::tabulate(roles_, [&](Mask row, Mask column) {
    const Complex x = matrix[entry(row, column, inverted)];
    return inverted ? std::conj(x) : x;
  }));
}

Stretch::Stretch(const Circuit& circuit, bool undoes)
    : circuit_(&circuit), undoes_(undoes), recipe_(std::make_unique<Recipe>(circuit.matrices)) {}

Mask Stretch::add(const Instruction& instruction, const Placement& placement) {
  Gate gate;
  if (const VaryingGate* varying = circuit_->varying_of(instruction)) {
    std::vector<double> angles;
    for (const qasm::Node& node :
         std::span(circuit_->tape).subspan(varying->first_angle, varying->kind->angles)) {
      const double random = 0.25 + static_cast<double>(angles_()) * 0x1p-30;
      angles.push_back(node.term.kind == qasm::Term::Kind::number ? node.term.number : random);
    }
    gate = placement.gate(matrix_for(*varying, angles), undoes_);
    Recipe::Entries entries;
    gate.for_each_place([&](Mask row, Mask column) {
      entries.push_back(instruction.argument + placement.entry(row, column, undoes_));
    });
    recipe_->note_source(gate, std::move(entries), undoes_);
  } else {
    gate = placement.gate(circuit_->matrix_of(instruction), undoes_);
  }
  return gate.is_identity() ? 0 : gates_.emplace_back(std::move(gate)).targets;
}

std::span<const Pass> Stretch::passes(const Shape& shape, Layout& layout, Mask wanted) {
  if (passes_.empty()) {
    passes_ = stage(shape, layout, std::exchange(gates_, {}), wanted);
    if (recipe_) after_ = layout;
  }
  if (!recipe_) return passes_;
  layout = after_;
  recipe_->refresh();
  probed_values_ = 0;
  for (Pass& pass : passes_) {
    for (auto& [number, gates] : pass.varying) {
      for (Gate& gate : gates) {
        if (gate.recipe != nullptr) gate.values = recipe_->values_of(gate);
      }
      Sweep& sweep = pass.sweeps[number];
      sweep = {sweep.chunks};
      add_steps(sweep, gates, undoes_ ? &probed_values_ : nullptr);
    }
  }
  return passes_;
}

/// A probed gate V undoes a gate U. The observable changes by 2 Re <λ| dU V |ψ>, and dU V = -V† dV.
void Stretch::add_slopes(std::span<const Complex> sums, std::span<Complex> of_matrices) {
  const auto take = [&](const Gate& gate) {
    const Mask side = bit(size_of(gate.targets));
    std::vector<Complex>& slopes = recipe_->slopes_of(gate);
    for (Mask n = 0; n < slopes.size(); ++n) {
      const Mask row = n - n % side;
      const Mask column = n - n % (side * side) + n % side;
      for (Mask k = 0; k < side; ++k)
        slopes[n] -= 2.0 * std::conj(gate.values[row + k]) * sums[column + k * side];
    }
    sums = sums.subspan(slopes.size());
  };
  for (const Pass& pass : passes_) {
    for (const Pass::Varying& sweep : pass.varying) {
      for (const Gate& gate : sweep.gates) {
        if (gate.recipe != nullptr) take(gate);
      }
    }
  }
  recipe_->pull_back(of_matrices);
}

}  // namespace outcore::quantum
