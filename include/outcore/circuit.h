/// Exact simulation of a quantum circuit, given in OpenQASM. In all strings of bits and of
/// Pauli letters, qubit 0 is rightmost.
#pragma once

#include <complex>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "outcore/text_input.h"
#include "outcore/workload.h"

namespace outcore {

/// A sum of Pauli strings with real coefficients: those of `text`, and `terms`. The two are as
/// `CircuitOptions::observable` and `CircuitOptions::terms`.
struct Observable {
  std::optional<TextInput> text = {};
  std::vector<std::pair<std::string, double>> terms = {};
};

/// Values for some of a circuit's `input` variables, which are `float` or `angle`.
struct ParameterSets {
  std::vector<std::string> names = {};
  std::vector<double> values = {};  ///< Set after set, each with a value for every name.
};

struct CircuitOptions {
  /// By default 1024 if the circuit has noise or measures or resets before its end, unless
  /// expectation values are asked for. Otherwise none.
  std::optional<Index> shots = {};
  /// By default a random one.
  std::optional<std::uint64_t> seed = {};
  /// By default 10, where there is one final state.
  std::optional<Index> top = {};
  /// Pauli strings, such as `ZIX` or `Z2,X0`.
  std::vector<std::string> expect = {};
  /// A coefficient and a Pauli string on each line, or a printed operator.
  std::optional<TextInput> observable = {};
  /// A string of bits on each line.
  std::optional<TextInput> amplitudes = {};
  /// Where the state vector goes.
  std::optional<Output> state = {};
  /// Names of `input` variables, each with a constant expression.
  std::vector<std::pair<std::string, std::string>> settings = {};
  /// How often a `while` may repeat in one shot, with the loops inside it, before the run fails.
  /// By default 100,000, or 1000 where more than 14 qubits are simulated.
  std::optional<Index> max_turns = {};
  RunOptions run = {};
  /// Terms of the observable as values, which are added to those of `observable`: each is a Pauli
  /// string and its coefficient. An empty string is the identity.
  std::vector<std::pair<std::string, double>> terms = {};
  /// Likewise, strings of bits that follow those of `amplitudes`.
  std::vector<std::string> bit_strings = {};
  /// The amplitudes from which the circuit starts. By default all qubits are 0.
  std::optional<Input> initial_state = {};
  /// More observables, whose values are in `CircuitResult::sets`.
  std::vector<Observable> observables = {};
  /// The circuit runs once for each set. Give a table with a line of names and a line for each set,
  /// or else `parameter_sets`.
  std::optional<TextInput> parameters = {};
  ParameterSets parameter_sets = {};
  /// Asks for the derivatives of all expectation values: by the parameters of the sets, or without
  /// those by every `float` and `angle` input.
  bool gradient = false;
  /// A noise model of Qiskit Aer, as JSON.
  std::optional<TextInput> noise = {};
  /// Where there is no single final state, expectation values are means over so many runs. By
  /// default those are the shots, or 1024 under noise.
  std::optional<Index> trajectories = {};
};

/// How often each outcome came up, in the order of the keys. They are held packed.
class Counts {
 public:
  std::size_t size() const { return rows_.size() / (words_ + 1); }
  /// As Qiskit's: the registers with spaces between them, the last declared leftmost.
  std::string key(std::size_t n) const;
  Index count(std::size_t n) const { return static_cast<Index>(rows_[n * (words_ + 1) + words_]); }

 private:
  friend struct detail::Internals;

  std::vector<std::uint32_t> registers_;
  std::size_t words_ = 0;
  std::vector<std::uint64_t> rows_;  ///< Each is the bits, highest word first, and the count.
};

/// An expectation value.
struct Estimate {
  double value = 0;
  double error = 0;              ///< The standard error of a mean over trajectories. Otherwise 0.
  std::vector<double> gradient;  ///< By each of `CircuitResult::parameters`, if it is asked for.
};

/// The results for one set of parameters.
struct SetResult {
  Counts counts;                    ///< Without any sets, they are in `CircuitResult::counts`.
  std::vector<Estimate> estimates;  ///< For each of `CircuitResult::estimated`.
};

/// A dry run leaves the counts and all that describes a state empty. With sets of parameters, those
/// results are only in `sets`.
struct CircuitResult {
  RunReport run;
  Index qubits = 0;
  Index simulated_qubits = 0;  ///< Without those that no gate touches.
  Index local_qubits = 0;
  Index gates = 0;
  Index passes = 0;
  Index shots = 0;
  std::uint64_t seed = 0;
  Counts counts;
  /// The likeliest strings first. Those that only rounding keeps from 0 are left out.
  std::vector<std::pair<std::string, double>> top;
  std::vector<std::pair<std::string, double>> expect;
  std::optional<double> observable;
  /// In the order in which they were asked for, without repeats.
  std::vector<std::pair<std::string, std::complex<double>>> amplitudes;
  Index trajectories = 0;  ///< Zero where the expectation values are exact.
  std::vector<std::string> parameters;
  /// The names of `expect`, then of the observable, and then of the `observables`.
  std::vector<std::string> estimated;
  /// Without any sets of parameters, there is one.
  std::vector<SetResult> sets;
};

/// All but `counts` describe the state before the final measurements.
CircuitResult run_circuit(Runtime& runtime, const TextInput& program,
                          const CircuitOptions& options);

struct CircuitOutline {
  Index qubits = 0;
  Index simulated_qubits = 0;
  Index gates = 0;
};

/// Reads and checks the circuit and what is asked of it, and plans nothing.
CircuitOutline outline_circuit(Runtime& runtime, const TextInput& program,
                               const CircuitOptions& options);

}  // namespace outcore
