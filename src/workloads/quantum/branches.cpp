#include "workloads/quantum/branches.h"

#include <fmt/core.h>

#include <bit>
#include <numeric>
#include <random>

namespace outcore::quantum {
namespace {

using Kind = Instruction::Kind;

struct Measurement {
  int wire;
  std::uint32_t bit;
};

/// All of a branch but its state.
struct Branch {
  std::size_t next = 0;
  Index shots = 0;
  std::vector<bool> bits;
  std::vector<int> qubit_of;  ///< The state's qubit for each wire. A swap only changes this.
  Mask excited = 0;           ///< The state's qubits that may not be 0.
  Index bytes_to_stage = 0;
  Index turns = 0;  ///< Of the outermost loop that it is in, and of the loops inside that.
  std::size_t farthest_repeat = 0;
  /// What has yet to be done, in this order.
  std::vector<Gate> gates;
  std::vector<Measurement> measurements;
  Mask resets = 0;
  Mask unsettled = 0;  ///< The wires of those two that later instructions may depend on.
};

class Follower {
 public:
  Follower(const Job& job, Simulation& simulation, Tally& tally)
      : job_(job),
        circuit_(job.circuit()),
        survey_(job.survey()),
        simulation_(simulation),
        questions_(job.questions()),
        tally_(tally),
        seeds_(questions_.seed) {}

  Branch root(int wires) const {
    Branch branch;
    branch.shots = questions_.shots;
    branch.bits.resize(classical_bits(circuit_));
    branch.qubit_of.resize(wires);
    std::iota(branch.qubit_of.begin(), branch.qubit_of.end(), 0);
    return branch;
  }

  /// Where the swaps leave the wires, if no measurement gives 1.
  std::vector<int> last_order(Branch branch) const {
    while (branch.next < circuit_.instructions.size())
      steer(branch, circuit_.instructions[branch.next++], survey_.forks > 0);
    return branch.qubit_of;
  }

  Answers follow(Branch branch, Path& path) {
    while (branch.next < circuit_.instructions.size()) {
      const Instruction& instruction = circuit_.instructions[branch.next];
      if (must_settle(branch, instruction)) settle(branch, path);
      if (instruction.kind == Kind::gate) add_gate(branch, instruction);
      if (instruction.kind == Kind::measure || instruction.kind == Kind::reset)
        put_off(branch, instruction);
      ++branch.next;
      steer(branch, instruction, simulation_.is_dry() && survey_.forks > 0);
      if (branch.bytes_to_stage >= Simulation::most_bytes_to_stage)
        advance(branch, path, {}, false);
    }
    Questions last = questions_;
    last.shots = branch.shots;
    last.measured = 0;
    for (const Measurement& each : branch.measurements) last.measured |= bit(each.wire);
    Answers answers = advance(branch, path, last, true);
    for (const Outcome outcome : answers.outcomes) {
      for (const auto [wire, to] : branch.measurements)
        branch.bits[to] = (outcome.value & bit(wire)) != 0;
      tally_.add(branch.bits, outcome.count);
    }
    return answers;
  }

 private:
  int wire_of(const Instruction& instruction, std::size_t operand) const {
    return survey_.wire_of[circuit_.operands_of(instruction)[operand].qubit];
  }

  Answers advance(Branch& branch, Path& path, Questions questions, bool is_last_use) {
    branch.bytes_to_stage = 0;
    if (questions.shots > 0) questions.seed = seeds_();
    return path.advance(std::exchange(branch.gates, {}), questions, branch.qubit_of, is_last_use);
  }

  /// Swaps, jumps and assignments. Where outcomes are only supposed, perhaps no shot would come
  /// this way: so no loop repeats, and what cannot be computed is passed over.
  void steer(Branch& branch, const Instruction& instruction, bool is_supposed) const {
    try {
      if (instruction.kind == Kind::swap) {
        std::swap(branch.qubit_of[wire_of(instruction, 0)],
                  branch.qubit_of[wire_of(instruction, 1)]);
      } else if (instruction.kind == Kind::jump ||
                 (instruction.kind == Kind::jump_unless &&
                  !circuit_.conditions[instruction.first].holds(branch.bits))) {
        branch.next = instruction.argument;
      } else if (instruction.kind == Kind::repeat && !is_supposed) {
        repeat(branch, instruction);
      } else if (instruction.kind == Kind::assign) {
        const Condition& assignment = circuit_.conditions[instruction.first];
        assignment.assign(branch.bits);
        const Condition::Bits set = assignment.writes();
        std::erase_if(branch.measurements,
                      [&](Measurement each) { return each.bit - set.first < set.count; });
      }
    } catch (const Condition::Undefined& failure) {
      if (!is_supposed) job_.fail(instruction.place, failure.what());
    }
  }

  void repeat(Branch& branch, const Instruction& instruction) const {
    simulation_.check_stop();
    if (instruction.argument >= branch.farthest_repeat) branch.turns = 0;
    branch.farthest_repeat = std::max(branch.farthest_repeat, branch.next);
    if (++branch.turns > job_.most_turns()) {
      job_.fail(
          instruction.place,
          fmt::format(
              "this \"while\" has not ended after {} turns; if it does end, raise --max-turns",
              job_.most_turns()));
    }
    branch.next = instruction.argument;
  }

  void add_gate(Branch& branch, const Instruction& instruction) const {
    const std::span<const Operand> operands = circuit_.operands_of(instruction);
    Roles roles;
    std::array<int, 64> place_in_matrix{};
    for (std::size_t n = 0; n < operands.size(); ++n) {
      const int qubit = branch.qubit_of[wire_of(instruction, n)];
      place_in_matrix[qubit] = static_cast<int>(n);
      (n < instruction.targets ? roles.targets : roles.controls) |= bit(qubit);
      if (n >= instruction.targets && operands[n].negated == 0) roles.ones |= bit(qubit);
    }
    const auto index_of = [&](Mask values) {
      return moved(values & roles.targets, place_in_matrix);
    };
    Gate gate = simplified(Gate::tabulate(roles, [&](Mask row, Mask column) {
      return circuit_.matrix_of(
          instruction)[index_of(row) << instruction.targets | index_of(column)];
    }));
    branch.excited |= gate.targets;
    branch.bytes_to_stage += staging_bytes(instruction);
    if (!gate.is_identity()) branch.gates.push_back(std::move(gate));
  }

  void put_off(Branch& branch, const Instruction& instruction) const {
    const int wire = wire_of(instruction, 0);
    const bool is_zero = wire == Survey::no_wire || (branch.resets & bit(wire)) != 0 ||
                         (branch.excited & bit(branch.qubit_of[wire])) == 0;
    if (instruction.kind == Kind::measure) {
      std::erase_if(branch.measurements,
                    [&](Measurement m) { return m.bit == instruction.argument; });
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

  bool must_settle(const Branch& branch, const Instruction& instruction) const {
    if (branch.unsettled == 0) return false;
    if (instruction.kind == Kind::jump_unless || instruction.kind == Kind::assign) {
      for (const auto [first, count] : circuit_.conditions[instruction.first].reads()) {
        for (const Measurement& each : branch.measurements) {
          if (each.bit - first < count) return true;
        }
      }
    } else if (instruction.kind == Kind::gate || instruction.kind == Kind::swap) {
      for (std::size_t n = 0; n < circuit_.operands_of(instruction).size(); ++n) {
        if ((branch.unsettled & bit(wire_of(instruction, n))) != 0) return true;
      }
    }
    return false;
  }

  /// Follows each outcome but the commonest to its end, and goes on with that one. So a copy has at
  /// most half of its origin's shots.
  void settle(Branch& branch, Path& path) {
    Answers answers =
        advance(branch, path, {.shots = branch.shots, .measured = branch.unsettled}, false);
    if (simulation_.is_dry()) answers.outcomes = {{0, branch.shots}};
    const Outcome commonest =
        *std::max_element(answers.outcomes.begin(), answers.outcomes.end(),
                          [](Outcome a, Outcome b) { return a.count < b.count; });
    for (const Outcome outcome : answers.outcomes) {
      if (outcome.value == commonest.value) continue;
      Branch other = branch;
      collapse(other, outcome, answers.norm);
      follow(std::move(other), *path.fork());
    }
    collapse(branch, commonest, answers.norm);
  }

  /// Shots are drawn in proportion, so the norm need only stay near 1.
  static void collapse(Branch& branch, Outcome outcome, double norm) {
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
    branch.unsettled = branch.resets = 0;
  }

  const Job& job_;
  const Circuit& circuit_;
  const Survey& survey_;
  Simulation& simulation_;
  const Questions& questions_;
  Tally& tally_;
  std::mt19937_64 seeds_;
};

}  // namespace

Index states_needed(const Survey& survey, Index shots) {
  const Index halvings = std::bit_width(static_cast<std::uint64_t>(shots));
  return std::clamp<Index>(halvings, 1,
                           survey.has_loops && survey.forks > 0 ? halvings + 1 : survey.forks + 1);
}

Answers follow_circuit(const Job& job, const Shape& shape, Simulation& simulation, Tally& tally) {
  Follower follower(job, simulation, tally);
  const Branch root = follower.root(shape.qubits);
  // The positions within a vector keep their qubits, which a saved state needs to be the lowest
  // wires.
  Answers answers;
  simulation.run(shape, follower.last_order(root),
                 [&](Path& path) { answers = follower.follow(root, path); });
  return answers;
}

}  // namespace outcore::quantum
