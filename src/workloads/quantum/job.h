/// A circuit and what is asked of it, read within the budget and checked.
#pragma once

#include "outcore/circuit.h"
#include "workloads/quantum/lists.h"
#include "workloads/quantum/noise/model.h"
#include "workloads/quantum/observables.h"
#include "workloads/quantum/parameters.h"

namespace outcore::quantum {

class Job {
 public:
  Job(Runtime& runtime, const TextInput& program, const CircuitOptions& options);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  const Circuit& circuit() const { return circuit_; }
  const Survey& survey() const { return *survey_; }
  const Questions& questions() const { return questions_; }
  const Observables& observables() const { return observables_; }
  const NoiseModel& noise() const { return noise_; }
  bool has_noise_model() const { return options_.noise.has_value(); }
  const ArrayFile* initial_state() const { return initial_ ? &*initial_ : nullptr; }
  Precision precision() const { return options_.run.precision.value_or(Precision::float64); }
  bool has_gradient() const { return options_.gradient; }
  /// How many trajectories the expectation values are the means of. It is 0 if they are exact.
  Index trajectories() const { return trajectories_; }
  /// The shots or trajectories that the branches share.
  Index runs() const { return std::max(questions_.shots, trajectories_); }

  /// Of parameters. Without a table of them, the circuit runs once.
  bool has_table() const { return !table_->names.empty(); }
  Index sets() const;
  /// Gives the circuit's matrices the values of that set.
  Binding bind(Index set);
  /// Whether the circuit runs several times, and its staged gates are kept for that.
  bool is_staged_once() const;
  /// The most sums that the probes of a gradient take at once.
  Index probed_values() const;

  /// The most memory that it and its answers take.
  std::uint64_t bytes() const { return bytes_; }

  /// A run calls it once. An outline does not, since a checkpoint counts the values that are
  /// pinned.
  void pin_seed();

  /// How often a `while` may repeat in one shot, with the loops inside it.
  Index most_turns() const;
  /// Ends the run, and points at a statement of the circuit.
  [[noreturn]] void fail(workload::Place place, std::string_view cause) const;

  /// Fills in all that describes the state, where there is one set.
  void report(const Answers& answers, CircuitResult& result) const;

 private:
  /// Throws unless the budget holds so much more.
  void afford(std::uint64_t bytes) const;
  workload::SourceText read(const TextInput& input, std::uint64_t most_bytes);
  /// Also counts what its entries become.
  workload::SourceText read_list(const TextInput& input, std::uint64_t bytes_per_entry);
  void read_table();
  void read_circuit(const TextInput& program);
  void open_initial_state();
  void survey_circuit();
  void choose_shots(const std::string& name);
  std::vector<double> values_of(Index set) const;
  void check_values() const;
  void check_gradient() const;
  void warn_of_idle_noise() const;
  void add_observable(const std::string& name, const std::optional<TextInput>& text,
                      std::span<const std::pair<std::string, double>> terms);
  void read_observables();
  void read_strings();
  void ask_of_the_state();
  void count_bytes_of_sets();

  Runtime& runtime_;
  const CircuitOptions& options_;
  std::uint64_t room_;
  std::uint64_t bytes_ = 0;
  workload::SourceText source_;
  Circuit circuit_;
  std::optional<Survey> survey_;
  ParameterSets read_sets_;
  const ParameterSets* table_;
  NoiseModel noise_;
  std::optional<ArrayFile> initial_;
  Observables observables_;
  std::size_t expected_ = 0;  ///< So many of them are single Pauli strings, which come first.
  Index trajectories_ = 0;
  std::vector<BitString> strings_;
  std::vector<Mask> indices_;
  Questions questions_;
};

}  // namespace outcore::quantum
