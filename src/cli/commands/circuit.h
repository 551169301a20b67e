#pragma once

#include <cmath>

#include "cli/command.h"
#include "outcore/circuit.h"

namespace outcore::cli {

struct CircuitCommand : Workload<CircuitResult> {
  using Bars = std::vector<std::pair<std::string, double>>;

  std::optional<TextInput> program;
  CircuitOptions own;

  Help help() const override {
    return {"circuit", "Simulate a quantum circuit exactly", "qft.qasm --shots 1000 --memory 2G"};
  }

  std::vector<Option> options() override {
    return {
        required(option("FILE", "FILE", program, path, "OpenQASM 2 or 3")),
        option("--shots", "N", own.shots, number<Index>(0),
               "Count the outcomes of N runs. By default none, or 1024 with noise or "
               "measurement in mid-circuit"),
        option("--seed", "N", own.seed, number<std::uint64_t>(0),
               "By default random, and reported"),
        option("--top", "K", own.top, number<Index>(0),
               "List the K likeliest states. By default 10"),
        {"--expect", "PAULI",
         "The expectation value of a Pauli string, such as ZIX or Z2,X0. May be repeated",
         [this](const std::string& pauli) { own.expect.push_back(pauli); },
         Option::Values::one_each_time},
        {"--observable", "FILE",
         "The expectation value of a sum: a coefficient and a Pauli string on each line. May be "
         "repeated",
         [this](const std::string& file) {
           (own.observable ? own.observables.emplace_back().text : own.observable) = path(file);
         },
         Option::Values::one_each_time},
        option("--amplitudes", "FILE", own.amplitudes, path,
               "The amplitudes of the bit strings in this file, one on each line"),
        option("--state", "FILE", own.state, path,
               "Write the state vector to a .npy, .zarr, .h5 or .nc file"),
        option(
            "--max-turns", "N", own.max_turns, number<Index>(1),
            "Fail if a while loop repeats more often. By default 100000, or 1000 past 14 qubits"),
        pairs("--set", "NAME=VALUE", own.settings, "The value of an input variable"),
        option("--initial-state", "FILE", own.initial_state, path,
               "Start from the state vector in a .npy, .zarr, .h5 or .nc file"),
        option("--parameters", "FILE", own.parameters, path,
               "Run once for each line of a table, whose first line names input variables"),
        flag("--gradient", own.gradient, "Differentiate the expectation values by the inputs"),
        option("--noise", "FILE", own.noise, path, "A noise model of Qiskit Aer, as JSON"),
        option("--trajectories", "N", own.trajectories, number<Index>(2),
               "Average expectation values over N runs. With noise, by default 1024")};
  }

  bool is_large(job::Glance& glance) const override {
    CircuitOptions options = own;
    options.run = glance.run_options();
    // These belong to the runtime of the run.
    options.state.reset();
    options.initial_state.reset();
    const CircuitOutline outline = outline_circuit(glance.runtime(), *program, options);
    return static_cast<double>(outline.gates) * std::exp2(outline.simulated_qubits) >= 0x1p37;
  }

  CircuitResult compute(Runtime& runtime, const RunOptions& run) const override {
    CircuitOptions options = own;
    options.run = run;
    return run_circuit(runtime, *program, options);
  }

  Account account(bool is_dry) const override {
    const Index idle = result->qubits - result->simulated_qubits;
    return {
        .headline = fmt::format("{} {} on {}{}, {}", is_dry ? "Would simulate" : "Simulated",
                                counted(result->gates, "gate"), counted(result->qubits, "qubit"),
                                idle == 0 ? "" : fmt::format(" ({} idle)", idle),
                                job::describe(result->run.scalar)),
        .results = (has_table() || result->shots == 0 ? "" : format_counts(result->counts)) +
                   format_state() + format_sets(),
        .output = own.state ? name_of(own.state) : "none",
        .tile = fmt::format("{} qubits, {}", result->local_qubits,
                            counted(result->passes, "pass", "es"))};
  }

  bool has_table() const { return own.parameters.has_value(); }

  static std::string format_omitted(std::size_t count) {
    return count == 0 ? "" : fmt::format("    and {} more: --json lists them all\n", count);
  }

  static std::string format_histogram(std::string_view title, const Bars& bars, bool is_count) {
    constexpr double longest = 40;
    double most = 0;
    for (const auto& [key, value] : bars) most = std::max(most, value);
    std::string text = fmt::format("  {}\n", title);
    for (const auto& [key, value] : bars) {
      text += fmt::format("    {}  {:>12}  {}\n", key,
                          is_count ? fmt::format("{:.0f}", value) : fmt::format("{:.6g}", value),
                          std::string(std::lround(std::ceil(longest * value / most - 0.5)), '#'));
    }
    return text;
  }

  /// The commonest outcomes, in the order of their keys.
  std::string format_counts(const Counts& counts) const {
    const std::size_t most_bars = has_table() ? 4 : 32;
    const auto is_commoner = [&](std::size_t a, std::size_t b) {
      return counts.count(a) > counts.count(b);
    };
    std::vector<std::size_t> shown;
    for (std::size_t n = 0; n < counts.size(); ++n) {
      shown.insert(std::ranges::upper_bound(shown, n, is_commoner), n);
      shown.resize(std::min(shown.size(), most_bars));
    }
    std::ranges::sort(shown);
    Bars bars;
    for (const std::size_t n : shown) bars.emplace_back(counts.key(n), counts.count(n));
    return format_histogram(fmt::format("counts of {} shots, seed {}", result->shots, result->seed),
                            bars, true) +
           format_omitted(counts.size() - shown.size());
  }

  /// What is known of the state, cut short for a terminal.
  std::string format_state() const {
    constexpr std::size_t most_rows = 100;
    const auto top = std::span(result->top).first(std::min(most_rows, result->top.size()));
    std::string text =
        top.empty() ? "" : format_histogram("likeliest states", {top.begin(), top.end()}, false);
    text += format_omitted(result->top.size() - top.size());
    const std::size_t shown = std::min(most_rows, result->amplitudes.size());
    if (shown > 0) text += "  amplitudes\n";
    for (const auto& [bits, value] : std::span(result->amplitudes).first(shown))
      text += fmt::format("    {}  {: .10g}{:+.10g}i\n", bits, value.real(), value.imag());
    return text + format_omitted(result->amplitudes.size() - shown);
  }

  std::string format_estimate(std::size_t number, const Estimate& estimate) const {
    constexpr std::size_t most_slopes = 16;
    const std::size_t sums = (own.observable ? 1 : 0) + own.observables.size();
    const std::string name = without_controls(result->estimated[number]);
    std::string text = labelled(
        number + sums < result->estimated.size() ? "<" + name + "> "
        : sums == 1                              ? "observable"
                                                 : name + " ",
        result->trajectories == 0
            ? fmt::format("{:.12g}", estimate.value)
            : fmt::format("{:.6g} +- {:.2g}, over {} trajectories, seed {}", estimate.value,
                          estimate.error, result->trajectories, result->seed));
    const std::size_t shown = std::min(most_slopes, estimate.gradient.size());
    for (std::size_t n = 0; n < shown; ++n) {
      text += labelled(fmt::format("  d/d {} ", result->parameters[n]),
                       fmt::format("{:.12g}", estimate.gradient[n]));
    }
    return text + format_omitted(estimate.gradient.size() - shown);
  }

  std::string format_sets() const {
    constexpr std::size_t most_sets = 10;
    const std::size_t shown = std::min(most_sets, result->sets.size());
    std::string text;
    for (std::size_t set = 0; set < shown; ++set) {
      const SetResult& found = result->sets[set];
      if (has_table()) text += fmt::format("  set {} of {}\n", set + 1, result->sets.size());
      if (found.counts.size() > 0) text += format_counts(found.counts);
      for (std::size_t n = 0; n < found.estimates.size(); ++n)
        text += format_estimate(n, found.estimates[n]);
    }
    return text + format_omitted(result->sets.size() - shown);
  }

  /// As JSON.
  std::string format_set(const SetResult& set) const {
    const auto list = [&](const auto& format) {
      std::string items;
      for (const Estimate& each : set.estimates)
        items += fmt::format("{}{}", items.empty() ? "" : ", ", format(each));
      return items;
    };
    std::string text = fmt::format("{{\"values\": [{}], \"errors\": [{}]",
                                   list([](const Estimate& each) { return each.value; }),
                                   list([](const Estimate& each) { return each.error; }));
    if (own.gradient) {
      text += fmt::format(", \"gradients\": [{}]", list([](const Estimate& each) {
                            return fmt::format("[{}]", fmt::join(each.gradient, ", "));
                          }));
    }
    if (!has_table()) return text + "}";
    text += ", \"counts\": {";
    for (std::size_t n = 0; n < set.counts.size(); ++n)
      text +=
          fmt::format("{}\"{}\": {}", n == 0 ? "" : ", ", set.counts.key(n), set.counts.count(n));
    return text + "}}";
  }

  void add_json(Json& summary, bool /*is_dry*/) const override {
    summary["plan"].update({{"tile", result->local_qubits}, {"passes", result->passes}});
    Json& found = summary["result"];
    found = {{"qubits", result->qubits}, {"simulated_qubits", result->simulated_qubits},
             {"gates", result->gates},   {"dtype", outcore::name_of(result->run.scalar)},
             {"passes", result->passes}, {"shots", result->shots},
             {"seed", result->seed}};
    for (const char* table : {"counts", "top", "amplitudes", "expect"})
      found[table] = Json::object();
    for (const auto& [pauli, value] : result->expect) found["expect"][pauli] = value;
    if (result->observable) found["observable"] = *result->observable;
    if (!has_table() && !own.gradient && own.observables.empty() && result->trajectories == 0)
      return;
    found["trajectories"] = result->trajectories;
    found["parameters"] = result->parameters;
    found["estimated"] = result->estimated;
    found["sets"] = Json::array();
  }

  std::vector<job::Table> tables() const override {
    // The keys are only bits and spaces, which need no escaping.
    const auto format_count = [this](std::size_t n) {
      return fmt::format("\"{}\": {}", result->counts.key(n), result->counts.count(n));
    };
    const auto format_probability = [this](std::size_t n) {
      return fmt::format("\"{}\": {}", result->top[n].first, result->top[n].second);
    };
    const auto format_amplitude = [this](std::size_t n) {
      const auto& [bits, value] = result->amplitudes[n];
      return fmt::format("\"{}\": [{}, {}]", bits, value.real(), value.imag());
    };
    return {{"counts", result->counts.size(), format_count},
            {"top", result->top.size(), format_probability},
            {"amplitudes", result->amplitudes.size(), format_amplitude},
            {"sets", result->sets.size(),
             [this](std::size_t n) { return format_set(result->sets[n]); }}};
  }
};

inline const Listed<CircuitCommand> circuit_command;

}  // namespace outcore::cli
