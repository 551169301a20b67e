/// The part of `Follower` that deals with noise.

#include "workloads/quantum/branches.h"

namespace outcore::quantum {

void Follower::add_noise(Branch& branch, Path& path, const Instruction& instruction) {
  constexpr double most_drift = 1e6;
  const Channel& channel = job_.noise().channel(instruction.argument);
  if (simulation_.is_dry()) return add_gate(branch, instruction, channel.operators[0].matrix);
  std::vector<Outcome> outcomes;
  const Index left = channel.draw_blindly(noise_, branch.shots, outcomes);
  const bool looks = left > 0 || (branch.drift > most_drift && !channel.paulis.empty());
  Answers answers;
  std::vector<double> chances;
  if (looks) {
    std::vector<int> wires;
    for (std::size_t n = 0; n < channel.qubits; ++n) wires.push_back(wire_of(instruction, n));
    std::vector<Pauli> paulis = channel.paulis;
    for (Pauli& each : paulis) each = {moved(each.flips, wires), moved(each.signs, wires)};
    answers = advance(branch, path, {.paulis = paulis});
    chances = channel.probabilities(answers);
    const double rounding = job_.precision() == Precision::float32 ? 4e-6 : 1e-13;
    channel.draw_rest(noise_, left, chances, rounding, outcomes);
  } else if (outcomes.size() > 1) {
    advance(branch, path, {});
  }
  divide(branch, path, outcomes, [&](Branch& own, Outcome outcome) {
    const Channel::Operator& taken = channel.operators[outcome.value];
    own.shots = outcome.count;
    if (taken.is_identity && !looks) return;
    own.drift = looks ? 1 : own.drift * taken.most / taken.least;
    std::vector<Complex> matrix = taken.matrix;
    if (looks) {
      const double scale = std::sqrt(taken.mean / chances[outcome.value] / answers.norm);
      for (Complex& entry : matrix) entry *= scale;
    }
    add_gate(own, instruction, matrix);
  });
}

Index Follower::draw_misread(Doubt doubt, const std::vector<bool>& bits, Index shots) {
  const double chance = (*doubt.chances)[bits[doubt.bit] ? 1 : 0];
  return noise_.split(shots, chance, std::max(0.0, 1 - chance));
}

/// Draws the errors of the bits that the instruction reads.
void Follower::resolve_doubts(Branch& branch, Path& path, const Instruction& instruction) {
  while (!simulation_.is_dry()) {
    const auto found = std::ranges::find_if(
        branch.doubts, [&](Doubt each) { return reads(instruction, each.bit); });
    if (found == branch.doubts.end()) return;
    const Doubt doubt = *found;
    branch.doubts.erase(found);
    const Index wrong = draw_misread(doubt, branch.bits, branch.shots);
    std::vector<Outcome> outcomes{{0, branch.shots - wrong}, {1, wrong}};
    std::erase_if(outcomes, [](Outcome each) { return each.count == 0; });
    if (outcomes.size() > 1) advance(branch, path, {});
    divide(branch, path, outcomes, [&](Branch& own, Outcome outcome) {
      own.shots = outcome.count;
      if (outcome.value == 1) own.bits[doubt.bit].flip();
    });
  }
}

/// Adds the shots to the tally, with their errors. It recurses only for the fewer shots.
void Follower::count(std::vector<bool> bits, Index shots, std::span<const Doubt> doubts) {
  while (!doubts.empty()) {
    const Doubt doubt = doubts.front();
    doubts = doubts.subspan(1);
    const Index wrong = draw_misread(doubt, bits, shots);
    const Index fewer = std::min(wrong, shots - wrong);
    if (fewer > 0) {
      std::vector<bool> others = bits;
      if (fewer == wrong) others[doubt.bit].flip();
      count(std::move(others), fewer, doubts);
    }
    if (fewer != wrong) bits[doubt.bit].flip();
    shots -= fewer;
  }
  findings_->tally.add(bits, shots);
}

}  // namespace outcore::quantum
