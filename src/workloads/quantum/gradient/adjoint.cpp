#include "workloads/quantum/gradient/adjoint.h"

namespace outcore::quantum {

Adjoint::Adjoint(const Job& job, Simulation& simulation, Route route)
    : job_(job), simulation_(simulation), route_(std::move(route)) {
  const std::vector<Instruction>& instructions = job.circuit().instructions;
  while (first_varying_ < instructions.size() &&
         job.circuit().varying_of(instructions[first_varying_]) == nullptr)
    ++first_varying_;
}

Stretch Adjoint::stretch_before(std::size_t& end, std::vector<int>& qubit_of) const {
  const Circuit& circuit = job_.circuit();
  const std::vector<int>& wire_of = job_.survey().wire_of;
  Stretch stretch(circuit, true);
  for (Index gates = 0; end > first_varying_ && gates < Stretch::most_recipe_gates;) {
    const Instruction& instruction = circuit.instructions[--end];
    if (!route_.is_taken[end]) continue;
    const std::span<const Operand> operands = circuit.operands_of(instruction);
    if (instruction.kind == Instruction::Kind::swap) {
      std::swap(qubit_of[wire_of[operands[0].qubit]], qubit_of[wire_of[operands[1].qubit]]);
    } else if (instruction.kind == Instruction::Kind::gate) {
      stretch.add(instruction, Placement(circuit, instruction, wire_of, qubit_of));
      ++gates;
    }
  }
  return stretch;
}

std::vector<Complex> Adjoint::slopes(State& state, std::vector<Term> observable) {
  // A constant has no slope. The rest is scaled, so that no overlap is larger than 1.
  std::erase_if(observable, [](const Term& term) {
    return term.coefficient == 0 || (term.pauli.flips | term.pauli.signs) == 0;
  });
  double scale = 0;
  for (const Term& term : observable) scale += std::abs(term.coefficient);
  for (Term& term : observable) term.coefficient /= scale;

  StatePair pair = simulation_.observe(state, observable, route_.qubit_of);
  std::vector<Complex> found(job_.circuit().matrices.size());
  std::vector<int> qubit_of = route_.qubit_of;
  std::size_t end = job_.circuit().instructions.size();
  do {
    if (stretch_ && job_.is_staged_once()) {
      end = first_varying_;
    } else {
      stretch_.reset();
      stretch_ = stretch_before(end, qubit_of);
    }
    simulation_.undo(pair, *stretch_, end == first_varying_);
    stretch_->add_slopes(pair.sums(), found);
  } while (end > first_varying_);
  for (Complex& slope : found) slope *= scale;
  return found;
}

}  // namespace outcore::quantum
