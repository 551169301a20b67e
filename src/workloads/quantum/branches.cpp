#include "workloads/quantum/branches.h"

#include <fmt/core.h>

#include <bit>
#include <numeric>

namespace outcore::quantum {

using Kind = Instruction::Kind;

Index states_needed(const Job& job) {
  const Survey& survey = job.survey();
  const Index halvings = std::bit_width(static_cast<std::uint64_t>(job.runs()));
  if (survey.forks == 0) return 1;
  // A measurement that may be misread divides the shots twice.
  const Index depth = survey.has_loops ? halvings : survey.forks * (job.has_noise_model() ? 2 : 1);
  return std::clamp<Index>(halvings, 1, depth + 1);
}

void Follower::Branch::forget(Condition::Bits set) {
  const auto is_among = [&](auto each) { return each.bit - set.first < set.count; };
  std::erase_if(measurements, is_among);
  std::erase_if(doubts, is_among);
}

Follower::Follower(const Job& job, Simulation& simulation, int qubits)
    : job_(job),
      circuit_(job.circuit()),
      survey_(job.survey()),
      simulation_(simulation),
      seeds_(job.questions().seed),
      noise_(~job.questions().seed, 0) {
  root_.shots = job.runs();
  root_.bits.resize(classical_bits(circuit_));
  root_.qubit_of.resize(qubits);
  std::iota(root_.qubit_of.begin(), root_.qubit_of.end(), 0);
  if (job.initial_state() != nullptr) root_.excited = below(survey_.wires);
}

Route Follower::route() const {
  Branch branch = root_;
  std::vector<bool> is_taken(circuit_.instructions.size());
  while (branch.next < circuit_.instructions.size()) {
    is_taken[branch.next] = true;
    steer(branch, circuit_.instructions[branch.next++], survey_.forks > 0);
  }
  return {std::move(is_taken), std::move(branch.qubit_of)};
}

Answers Follower::run(Path& path, Findings* findings, bool is_last_use) {
  findings_ = findings;
  is_last_use_ = is_last_use;
  if (!job_.is_staged_once()) return follow(root_, path);
  if (!whole_) {
    whole_.emplace(circuit_, false);
    walk(end_ = root_, path);
  }
  return finish(end_, path, *whole_);
}

Answers Follower::follow(Branch branch, Path& path) {
  walk(branch, path);
  Stretch rest(std::move(branch.gates));
  return finish(branch, path, rest);
}

void Follower::walk(Branch& branch, Path& path) {
  while (branch.next < circuit_.instructions.size()) {
    const Instruction& instruction = circuit_.instructions[branch.next];
    if (must_settle(branch, instruction)) settle(branch, path);
    if (instruction.kind == Kind::jump_unless || instruction.kind == Kind::assign)
      resolve_doubts(branch, path, instruction);
    if (instruction.kind == Kind::gate)
      add_gate(branch, instruction, circuit_.matrix_of(instruction));
    if (instruction.kind == Kind::measure || instruction.kind == Kind::reset)
      put_off(branch, instruction);
    ++branch.next;
    if (instruction.kind == Kind::noise) add_noise(branch, path, instruction);
    steer(branch, instruction, simulation_.is_dry() && survey_.forks > 0);
    if (branch.bytes_to_stage >= Simulation::most_bytes_to_stage) advance(branch, path, {});
  }
  // Expectation values precede only the final measurements.
  if (branch.unsettled != 0 && !job_.questions().paulis.empty()) settle(branch, path);
}

Answers Follower::finish(Branch& branch, Path& path, Stretch& stretch) {
  Questions last = findings_ != nullptr ? job_.questions() : Questions{};
  if (last.shots > 0) {
    last.shots = branch.shots;
    last.seed = seeds_();
  }
  last.measured = 0;
  for (const Measurement& each : branch.measurements) last.measured |= bit(each.wire);
  Answers answers = path.advance(stretch, last, branch.qubit_of, is_last_use_);
  if (findings_ == nullptr || simulation_.is_dry()) return answers;
  findings_->means.add(answers, std::max<Index>(1, branch.shots));
  for (const Outcome outcome : answers.outcomes) {
    for (const auto [wire, to] : branch.measurements)
      branch.bits[to] = (outcome.value & bit(wire)) != 0;
    branch.doubts.empty() ? findings_->tally.add(branch.bits, outcome.count)
                          : count(branch.bits, outcome.count, branch.doubts);
  }
  return answers;
}

int Follower::wire_of(const Instruction& instruction, std::size_t operand) const {
  return survey_.wire_of[circuit_.operands_of(instruction)[operand].qubit];
}

Answers Follower::advance(Branch& branch, Path& path, Questions questions) {
  branch.bytes_to_stage = 0;
  if (questions.shots > 0) questions.seed = seeds_();
  Stretch gates(std::exchange(branch.gates, {}));
  return path.advance(gates, questions, branch.qubit_of, false);
}

/// Swaps, jumps and assignments. Where outcomes are only supposed, perhaps no shot would come
/// this way: so no loop repeats, and what cannot be computed is passed over.
void Follower::steer(Branch& branch, const Instruction& instruction, bool is_supposed) const {
  try {
    if (instruction.kind == Kind::swap) {
      std::swap(branch.qubit_of[wire_of(instruction, 0)], branch.qubit_of[wire_of(instruction, 1)]);
    } else if (instruction.kind == Kind::jump ||
               (instruction.kind == Kind::jump_unless &&
                !circuit_.conditions[instruction.first].holds(branch.bits))) {
      branch.next = instruction.argument;
    } else if (instruction.kind == Kind::repeat && !is_supposed) {
      repeat(branch, instruction);
    } else if (instruction.kind == Kind::assign) {
      const Condition& assignment = circuit_.conditions[instruction.first];
      assignment.assign(branch.bits);
      branch.forget(assignment.writes());
    }
  } catch (const Condition::Undefined& failure) {
    if (!is_supposed) job_.fail(instruction.place, failure.what());
  }
}

void Follower::repeat(Branch& branch, const Instruction& instruction) const {
  simulation_.check_stop();
  if (instruction.argument >= branch.farthest_repeat) branch.turns = 0;
  branch.farthest_repeat = std::max(branch.farthest_repeat, branch.next);
  if (++branch.turns > job_.most_turns()) {
    job_.fail(instruction.place,
              fmt::format(
                  "this \"while\" has not ended after {} turns; if it does end, raise --max-turns",
                  job_.most_turns()));
  }
  branch.next = instruction.argument;
}

void Follower::add_gate(Branch& branch, const Instruction& instruction,
                        std::span<const Complex> matrix) {
  const Placement placement(circuit_, instruction, survey_.wire_of, branch.qubit_of);
  if (whole_) {
    branch.excited |= whole_->add(instruction, placement);
    return;
  }
  Gate gate = placement.gate(matrix);
  branch.excited |= gate.targets;
  branch.bytes_to_stage += staging_bytes(instruction);
  if (!gate.is_identity()) branch.gates.push_back(std::move(gate));
}

void Follower::put_off(Branch& branch, const Instruction& instruction) const {
  const int wire = wire_of(instruction, 0);
  const bool is_zero = wire == Survey::no_wire || (branch.resets & bit(wire)) != 0 ||
                       (branch.excited & bit(branch.qubit_of[wire])) == 0;
  if (instruction.kind == Kind::measure) {
    branch.forget({instruction.argument, 1});
    if (const auto* chances = job_.noise().misreading(circuit_.operands_of(instruction)[0].qubit))
      branch.doubts.push_back({chances, instruction.argument});
    branch.bits[instruction.argument] = false;
  }
  if (is_zero) return;
  if (instruction.kind == Kind::reset) {
    branch.resets |= bit(wire);
  } else {
    branch.measurements.push_back({wire, instruction.argument});
    if (survey_.is_final(circuit_, branch.next)) return;
  }
  branch.unsettled |= bit(wire);
}

bool Follower::reads(const Instruction& instruction, std::uint32_t number) const {
  return std::ranges::any_of(
      circuit_.conditions[instruction.first].reads(),
      [&](Condition::Bits each) { return number - each.first < each.count; });
}

bool Follower::must_settle(const Branch& branch, const Instruction& instruction) const {
  if (branch.unsettled == 0) return false;
  if (instruction.kind == Kind::jump_unless || instruction.kind == Kind::assign) {
    return std::ranges::any_of(branch.measurements,
                               [&](Measurement each) { return reads(instruction, each.bit); });
  }
  if (instruction.kind == Kind::measure || instruction.kind == Kind::reset) return false;
  for (std::size_t n = 0; n < circuit_.operands_of(instruction).size(); ++n) {
    if ((branch.unsettled & bit(wire_of(instruction, n))) != 0) return true;
  }
  return false;
}

/// Follows each outcome but the commonest to its end, and goes on with that one. So a copy has at
/// most half of its origin's shots. If there are several outcomes, the path has just advanced.
void Follower::divide(Branch& branch, Path& path, std::span<const Outcome> outcomes,
                      const std::function<void(Branch&, Outcome)>& take) {
  const Outcome commonest = *std::ranges::max_element(outcomes, {}, &Outcome::count);
  for (const Outcome outcome : outcomes) {
    if (outcome.value == commonest.value) continue;
    Branch other = branch;
    take(other, outcome);
    follow(std::move(other), *path.fork());
  }
  take(branch, commonest);
}

void Follower::settle(Branch& branch, Path& path) {
  Answers answers = advance(branch, path, {.shots = branch.shots, .measured = branch.unsettled});
  if (simulation_.is_dry()) answers.outcomes = {{0, branch.shots}};
  divide(branch, path, answers.outcomes,
         [&](Branch& own, Outcome outcome) { collapse(own, outcome, answers.norm); });
}

/// Shots are drawn in proportion, so the norm need only stay near 1.
void Follower::collapse(Branch& branch, Outcome outcome, double norm) {
  double scale =
      std::sqrt(static_cast<double>(branch.shots) / static_cast<double>(outcome.count) / norm);
  for_each_member(branch.unsettled, [&](int wire) {
    const Mask qubit = bit(branch.qubit_of[wire]);
    const bool was_one = (outcome.value & bit(wire)) != 0;
    const bool stays_one = was_one && (branch.resets & bit(wire)) == 0;
    Gate projection{{qubit}, std::vector<Complex>(4)};
    projection.values[(stays_one ? 2 : 0) + (was_one ? 1 : 0)] = std::exchange(scale, 1);
    branch.gates.push_back(simplified(std::move(projection)));
    if (!stays_one) branch.excited &= ~qubit;
  });
  std::erase_if(branch.measurements, [&](Measurement each) {
    if ((branch.unsettled & bit(each.wire)) == 0) return false;
    branch.bits[each.bit] = (outcome.value & bit(each.wire)) != 0;
    return true;
  });
  branch.shots = outcome.count;
  branch.drift = 1;
  branch.unsettled = branch.resets = 0;
}

}  // namespace outcore::quantum
