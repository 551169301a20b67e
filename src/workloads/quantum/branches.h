/// Follows a circuit's instructions. Measurements and resets wait until something depends on them.
/// Then the shots are drawn, and those that agree go on together, as one branch. Noise divides the
/// shots in the same way, so a branch stands for all trajectories that have had the same errors.
#pragma once

#include "workloads/quantum/job.h"
#include "workloads/quantum/readout/tally.h"
#include "workloads/quantum/simulation.h"

namespace outcore::quantum {

/// The most states that are alive at once.
Index states_needed(const Job& job);

/// What the branches of one run add up to.
struct Findings {
  Tally tally;
  Means means;
};

/// The way through a circuit if no measurement gives 1.
struct Route {
  std::vector<bool> is_taken;  ///< For each instruction.
  std::vector<int> qubit_of;   ///< Where the swaps leave the wires.
};

/// A dry run of a circuit that forks follows one branch, on which all measurements give 0 and no
/// loop repeats.
class Follower {
 public:
  /// The state has so many qubits.
  Follower(const Job& job, Simulation& simulation, int qubits);

  Route route() const;
  /// Runs the circuit with its matrices as they are now, and asks the job's questions at the end of
  /// each branch, unless `findings` is null. Returns the answers of the last branch.
  Answers run(Path& path, Findings* findings, bool is_last_use);

 private:
  struct Measurement {
    int wire;
    std::uint32_t bit;
  };
  /// A bit that may have been recorded wrongly.
  struct Doubt {
    const NoiseModel::Misreading* chances;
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
    double drift = 1;  ///< The factor by which noise may have moved the squared norm from 1.
    /// What has yet to be done, in this order.
    std::vector<Gate> gates;
    std::vector<Measurement> measurements;
    Mask resets = 0;
    Mask unsettled = 0;  ///< The wires of those two that later instructions may depend on.
    std::vector<Doubt> doubts;

    /// Drops what would yet go into these bits.
    void forget(Condition::Bits set);
  };

  Answers follow(Branch branch, Path& path);
  void walk(Branch& branch, Path& path);
  Answers finish(Branch& branch, Path& path, Stretch& stretch);
  Answers advance(Branch& branch, Path& path, Questions questions);
  int wire_of(const Instruction& instruction, std::size_t operand) const;
  void steer(Branch& branch, const Instruction& instruction, bool is_supposed) const;
  void repeat(Branch& branch, const Instruction& instruction) const;
  void add_gate(Branch& branch, const Instruction& instruction, std::span<const Complex> matrix);
  void put_off(Branch& branch, const Instruction& instruction) const;
  bool reads(const Instruction& instruction, std::uint32_t number) const;
  bool must_settle(const Branch& branch, const Instruction& instruction) const;
  void divide(Branch& branch, Path& path, std::span<const Outcome> outcomes,
              const std::function<void(Branch&, Outcome)>& take);
  void settle(Branch& branch, Path& path);
  static void collapse(Branch& branch, Outcome outcome, double norm);
  void add_noise(Branch& branch, Path& path, const Instruction& instruction);
  Index draw_misread(Doubt doubt, const std::vector<bool>& bits, Index shots);
  void resolve_doubts(Branch& branch, Path& path, const Instruction& instruction);
  void count(std::vector<bool> bits, Index shots, std::span<const Doubt> doubts);

  const Job& job_;
  const Circuit& circuit_;
  const Survey& survey_;
  Simulation& simulation_;
  std::mt19937_64 seeds_;
  Dealer noise_;
  Branch root_;
  /// Where the job is staged once: all its gates, and the branch at their end.
  std::optional<Stretch> whole_;
  Branch end_;
  /// Of the run at hand.
  Findings* findings_ = nullptr;
  bool is_last_use_ = true;
};

}  // namespace outcore::quantum
