/// A circuit and what is asked of it, read within the budget and checked.
#pragma once

#include "outcore/circuit.h"
#include "workloads/quantum/lists.h"

namespace outcore::quantum {

class Job {
 public:
  Job(Runtime& runtime, const TextInput& program, const CircuitOptions& options);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  const Circuit& circuit() const { return circuit_; }
  const Survey& survey() const { return *survey_; }
  const Questions& questions() const { return questions_; }
  /// The most memory that it and its answers take.
  std::uint64_t bytes() const { return bytes_; }

  /// A run calls it once. An outline does not, since a checkpoint counts the values that are
  /// pinned.
  void pin_seed();

  /// How often a `while` may repeat in one shot, with the loops inside it.
  Index most_turns() const;
  /// Ends the run, and points at a statement of the circuit.
  [[noreturn]] void fail(workload::Place place, std::string_view cause) const;

  /// Fills in all that describes the state.
  void report(const Answers& answers, CircuitResult& result) const;

 private:
  /// Throws unless the budget holds so much more.
  void afford(std::uint64_t bytes) const;
  workload::SourceText read(const TextInput& input, std::uint64_t most_bytes);
  /// Also counts what its entries become.
  workload::SourceText read_list(const TextInput& input, std::uint64_t bytes_per_entry);
  void read_circuit(const TextInput& program);
  void read_terms();
  void read_strings();
  void ask_of_the_state();

  Runtime& runtime_;
  const CircuitOptions& options_;
  std::uint64_t room_;
  std::uint64_t bytes_ = 0;
  workload::SourceText source_;
  Circuit circuit_;
  std::optional<Survey> survey_;
  std::vector<std::string> expected_;
  std::vector<Term> terms_;  ///< Those of `expected_`, then the observable's.
  std::vector<BitString> strings_;
  std::vector<Pauli> paulis_;
  std::vector<Mask> indices_;
  Questions questions_;
};

}  // namespace outcore::quantum
