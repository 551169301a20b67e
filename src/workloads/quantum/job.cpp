#include "workloads/quantum/job.h"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <random>
#include <set>
#include <utility>

#include "outcore/error.h"
#include "outcore/graph.h"
#include "runtime/needs.h"
#include "workloads/common/inputs.h"
#include "workloads/quantum/kernels/sweep.h"
#include "workloads/quantum/qasm/reader.h"
#include "workloads/quantum/stretch.h"

namespace outcore::quantum {
namespace {

using workload::SourceText;

constexpr std::uint64_t mib = 1 << 20;
constexpr std::uint64_t most_list_bytes = 256 * mib;
constexpr Index usual_shots = 1024;
constexpr Index usual_top = 10;
constexpr std::uint64_t bytes_per_term = 256;

std::uint64_t bytes_per_string(const Circuit& circuit) { return 160 + 2 * circuit.qubits; }

/// What may be read with no more thought. Where that is more than the budget holds, the run is
/// refused afterwards, with the least budget for all of it.
std::uint64_t room_for_reading(Runtime& runtime) {
  const Needs idle = needs_of(runtime);
  return idle.fits ? std::max(2 * mib, (runtime.budget() - idle.least_memory) / 2) : 64 * mib;
}

bool has_first_observable(const CircuitOptions& options) {
  return options.observable || !options.terms.empty();
}

/// The first option that asks for an expectation value, if any.
std::string_view option_for_a_value(const CircuitOptions& options) {
  if (!options.expect.empty()) return "--expect";
  return has_first_observable(options) || !options.observables.empty() ? "--observable" : "";
}

/// The first one that only a single state can answer.
std::string_view option_on_one_state(const CircuitOptions& options) {
  if (options.top.value_or(0) > 0) return "--top";
  if (options.amplitudes || !options.bit_strings.empty()) return "--amplitudes";
  return options.state ? "--state" : "";
}

[[noreturn]] void refuse_options(const std::string& cause) {
  throw Error(ErrorKind::bad_input, cause);
}

/// 53 bits pass through JSON whole.
std::uint64_t random_seed() {
  // Opening the device asks the processor what it can do, which is slow in a virtual machine.
  thread_local std::random_device device;
  return std::uniform_int_distribution<Mask>(0, below(53))(device);
}

/// `format_size` ends long before this does.
std::string size_of_state(int qubits, Precision precision) {
  const int power = qubits + (precision == Precision::float32 ? 3 : 4);
  if (power >= 90) return fmt::format("2^{} bytes", power);
  return fmt::format("{} {}iB", 1 << (power % 10), "KMGTPEZY"[power / 10 - 1]);
}

}  // namespace

Job::Job(Runtime& runtime, const TextInput& program, const CircuitOptions& options)
    : runtime_(runtime),
      options_(options),
      room_(room_for_reading(runtime)),
      table_(&options.parameter_sets) {
  workload::require_range("--shots", options.shots, 0, 40);
  workload::require_range("--trajectories", options.trajectories, 2, 40);
  workload::require_range("--top", options.top, 0, 30);
  workload::require_range("--max-turns", options.max_turns, 1, 60);
  workload::require_range("--tile", options.run.tile, 1, 30);
  read_table();
  if (options.noise) {
    noise_ = NoiseModel(read(*options.noise, NoiseModel::most_bytes), [this](std::uint64_t more) {
      bytes_ += more;
      afford(0);
    });
  }
  read_circuit(program);
  survey_circuit();
  choose_shots(program.name());
  if (survey_->wires > most_qubits) {
    throw Error(ErrorKind::bad_input,
                fmt::format("{}: the state of {} qubits would need {}; the limit is {} qubits",
                            program.name(), survey_->wires,
                            size_of_state(survey_->wires, precision()), most_qubits));
  }
  if (options.initial_state) open_initial_state();
  if (survey_->forks == 0 || trajectories_ > 0) read_observables();
  if (survey_->forks == 0 && !has_table()) ask_of_the_state();
  if (options.gradient) check_gradient();
  if (has_table() && questions_.shots == 0 && observables_.names().empty())
    refuse_options("--parameters needs --expect, --observable or --shots, for what each set gives");
  if (options.noise) warn_of_idle_noise();
  count_bytes_of_sets();
  check_values();
}

void Job::choose_shots(const std::string& name) {
  const bool asks_for_values = !option_for_a_value(options_).empty();
  const bool only_counts = survey_->forks > 0 && !asks_for_values;
  questions_.shots = options_.shots.value_or(only_counts ? usual_shots : 0);
  if (questions_.shots > 0 && (survey_->measurements == 0 || survey_->measured_bits == 0)) {
    if (circuit_.other_basis) {
      source_.refuse(
          *circuit_.other_basis,
          "this pragma asks for shots in another basis than that of --shots; leave --shots out for "
          "exact values, or add the gates and measurements that you want");
    }
    runtime_.warn(name + " measures nothing, so the shots measure every qubit at its end");
    measure_all(circuit_, noise_);
    survey_circuit();
  }
  questions_.measured = below(static_cast<int>(
      std::min<Index>({most_qubits, survey_->wires, survey_->measurements + survey_->forks})));
  if (survey_->forks == 0 || !asks_for_values) return;
  trajectories_ =
      options_.trajectories.value_or(questions_.shots > 0 ? questions_.shots : usual_shots);
  if (questions_.shots > 0 && questions_.shots != trajectories_)
    refuse_options("each shot is a trajectory, so --shots and --trajectories must agree");
}

void Job::pin_seed() {
  questions_.seed = runtime_.pin([&] { return options_.seed ? *options_.seed : random_seed(); });
}

Index Job::most_turns() const {
  // A turn takes microseconds on a small state, and at least one pass on a large one.
  constexpr int most_small_qubits = 14;
  return options_.max_turns.value_or(survey_->wires <= most_small_qubits ? 100'000 : 1000);
}

void Job::fail(workload::Place place, std::string_view cause) const {
  source_.refuse(place, cause, ErrorKind::failed);
}

void Job::afford(std::uint64_t bytes) const {
  bytes += bytes_;
  if (bytes <= room_) return;
  const Needs needs = needs_of(runtime_, [&](Graph& graph) { graph.reserve(bytes); });
  require_budget(runtime_, needs, " to read this far, and more to go on");
}

SourceText Job::read(const TextInput& input, std::uint64_t most_bytes) {
  std::error_code missing;
  const std::uint64_t size = input.contents() != nullptr
                                 ? input.contents()->size()
                                 : std::filesystem::file_size(input.name(), missing);
  afford(size <= most_bytes ? size : 0);
  SourceText source = SourceText::read(runtime_, input, most_bytes);
  bytes_ += source.text.size();
  return source;
}

SourceText Job::read_list(const TextInput& input, std::uint64_t bytes_per_entry) {
  SourceText source = read(input, most_list_bytes);
  bytes_ += bytes_per_entry * most_entries(source);
  afford(0);
  return source;
}

void Job::read_table() {
  if (options_.parameters) {
    if (has_table()) refuse_options("give the parameters as a table or as values, not as both");
    const SourceText file = read(*options_.parameters, most_list_bytes);
    bytes_ += bytes_to_read_sets(file);
    afford(0);
    table_ = &(read_sets_ = read_parameter_sets(file));
  }
  const auto& [names, values] = *table_;
  if (names.empty() ? !values.empty() : values.empty() || values.size() % names.size() != 0)
    refuse_options("the sets of parameters must each have one value for every name");
  if (std::set<std::string_view>(names.begin(), names.end()).size() != names.size())
    refuse_options("the sets of parameters name an input twice");
  if (const std::string_view option = option_on_one_state(options_); has_table() && !option.empty())
    refuse_options(
        fmt::format("{} describes one state, so it cannot go with --parameters", option));
}

void Job::read_circuit(const TextInput& program) {
  const SourceText& source = source_ = read(program, most_qasm_bytes);
  std::uint64_t held = 0;
  circuit_ = read_qasm(
      runtime_, source, options_.settings, [&](std::uint64_t bytes) { afford(held = bytes); },
      {table_->names, options_.gradient && !has_table(), options_.noise ? &noise_ : nullptr});
  bytes_ += held + 64 * std::uint64_t{circuit_.qubits} + 32 * classical_bits(circuit_);
  if (circuit_.qubits == 0) source.refuse({}, "the circuit declares no qubits");
  if (!options_.initial_state || !options_.state) return;
  // The positions within a vector keep their qubits, which both files need to be the lowest.
  afford(sizeof(Complex) * circuit_.matrices.size());
  spell_out_swaps(circuit_, vector_qubits);
}

void Job::open_initial_state() {
  const std::vector<Index>& shape =
      initial_.emplace(runtime_, *options_.initial_state, true).shape();
  const Index size = Index{1} << circuit_.qubits;
  if (std::ranges::count(shape, size) == 1 && std::ranges::count(shape, 1) + 1 == std::ssize(shape))
    return;
  refuse_options(fmt::format(
      "{}: a state of {} qubits is a vector of {} amplitudes, and this has the shape ({})",
      initial_->info().name, circuit_.qubits, size, fmt::join(shape, ", ")));
}

/// Refuses what cannot be asked of a circuit that forks.
void Job::survey_circuit() {
  survey_.emplace(circuit_, options_.state.has_value(), options_.initial_state.has_value());
  const std::optional<Instruction>& fork = survey_->first_fork;
  if (!fork) return;
  const bool averages = options_.noise || options_.trajectories;
  const std::string_view value = option_for_a_value(options_);
  std::string_view option = options_.gradient ? "--gradient" : option_on_one_state(options_);
  const bool lacks_trajectories = option.empty() && !value.empty() && !averages;
  if (lacks_trajectories) option = value;
  if (option.empty() && (options_.shots != 0 || !value.empty())) return;
  source_.refuse(
      fork->place,
      fmt::format("after {} there is no single state{}; use --shots{}",
                  fork->kind == Instruction::Kind::noise   ? "the noise of this statement"
                  : fork->kind == Instruction::Kind::reset ? "this reset in mid-circuit"
                                                           : "this measurement in mid-circuit",
                  option.empty() ? "" : fmt::format(" for {}", option),
                  lacks_trajectories ? ", or --trajectories for a mean" : ""));
}

void Job::check_gradient() const {
  if (observables_.names().empty())
    refuse_options("--gradient needs --expect or --observable, for what is to be differentiated");
  if (circuit_.parameters.empty()) {
    refuse_options(fmt::format("--gradient: {} has no \"float\" or \"angle\" input", source_.name));
  }
  for (const Instruction& each : circuit_.instructions) {
    if (each.kind == Instruction::Kind::repeat)
      source_.refuse(each.place, "--gradient cannot go back through a \"while\"; write a \"for\"");
  }
}

void Job::warn_of_idle_noise() const {
  const auto is_misread = [&](const Instruction& each) {
    return each.kind == Instruction::Kind::measure &&
           noise_.misreading(circuit_.operands_of(each)[0].qubit) != nullptr;
  };
  if (survey_->has_noise || std::ranges::any_of(circuit_.instructions, is_misread)) return;
  runtime_.warn(fmt::format("{} has no error for any operation of {}, so the results are ideal",
                            options_.noise->name(), source_.name));
}

Index Job::sets() const {
  return has_table() ? std::ssize(table_->values) / std::ssize(table_->names) : 1;
}

std::vector<double> Job::values_of(Index set) const {
  std::vector<double> values;
  for (const Parameter& parameter : circuit_.parameters) {
    std::optional<double> value = parameter.value;
    if (has_table()) value = table_->values[set * table_->names.size() + values.size()];
    if (has_table() && parameter.angle_width) value = as_angle(*value, *parameter.angle_width);
    if (!value || !std::isfinite(*value)) {
      refuse_options(fmt::format("--parameters: \"{}\" in set {}: {}", parameter.name, set + 1,
                                 value ? "this is not a finite number" : out_of_a_turn));
    }
    values.push_back(*value);
  }
  return values;
}

void Job::check_values() const {
  for (Index set = 0; set < sets() && !circuit_.parameters.empty(); ++set) {
    runtime_.check_stop();
    const VaryingGate* gate = Binding(circuit_, values_of(set)).find_undefined();
    if (gate == nullptr) continue;
    source_.refuse(gate->place, fmt::format("an angle here is not a finite number{}",
                                            has_table() ? fmt::format(" in set {}", set + 1) : ""));
  }
}

Binding Job::bind(Index set) {
  Binding binding(circuit_, values_of(set));
  binding.fill_in(circuit_.matrices);
  return binding;
}

bool Job::is_staged_once() const {
  const bool repeats = sets() > 1 || (has_gradient() && observables_.names().size() > 1);
  return repeats && survey_->forks == 0 && !survey_->has_loops &&
         survey_->gates <= Stretch::most_recipe_gates;
}

Index Job::probed_values() const {
  return std::min(std::ssize(circuit_.varying), Stretch::most_recipe_gates) *
         Index{Recipe::most_values};
}

void Job::count_bytes_of_sets() {
  const std::uint64_t stretches = (is_staged_once() ? 1 : 0) + (has_gradient() ? 1 : 0);
  const std::uint64_t slopes = has_gradient() ? circuit_.parameters.size() : 0;
  const std::uint64_t per_estimate = 2 * (sizeof(Estimate) + sizeof(double) * slopes) + 16;
  bytes_ +=
      stretches * Recipe::bytes_per_gate * std::min(survey_->gates, Stretch::most_recipe_gates) +
      2 * sizeof(double) * circuit_.tape.size() +
      sets() * (sizeof(SetResult) + per_estimate * observables_.names().size());
  if (has_gradient()) bytes_ += sizeof(Complex) * (2 * probed_values() + circuit_.matrices.size());
  afford(0);
}

void Job::add_observable(const std::string& name, const std::optional<TextInput>& text,
                         std::span<const std::pair<std::string, double>> terms) {
  std::vector<Term> all;
  if (text) all = read_observable(read_list(*text, bytes_per_term), *survey_);
  bytes_ += bytes_per_term * terms.size();
  afford(0);
  for (const auto& [pauli, coefficient] : terms) {
    const SourceText term{name, pauli.empty() ? "I" : pauli};
    if (!std::isfinite(coefficient)) term.refuse({}, "the coefficient of this term is not finite");
    all.emplace_back(read_pauli(term, *survey_)).coefficient *= coefficient;
  }
  // A stored checkpoint of a single observable has a sum for each of its terms.
  observables_.add(text ? text->name() : name, all, !options_.observables.empty());
}

void Job::read_observables() {
  std::set<std::string_view> seen;
  for (const auto* texts : {&options_.expect, &std::as_const(circuit_).expect}) {
    for (const std::string& text : *texts) {
      if (!seen.insert(text).second) continue;
      observables_.add(text, std::array{read_pauli({"--expect", text}, *survey_)}, false);
    }
  }
  expected_ = seen.size();
  if (has_first_observable(options_))
    add_observable("observable", options_.observable, options_.terms);
  for (const Observable& each : options_.observables) {
    add_observable(fmt::format("observables[{}]", &each - options_.observables.data()), each.text,
                   each.terms);
  }
  questions_.paulis = observables_.paulis();
}

void Job::read_strings() {
  const std::uint64_t bytes_per_entry = 2 * bytes_per_string(circuit_);
  BitStrings list(*survey_);
  if (options_.amplitudes) list.read_lines(read_list(*options_.amplitudes, bytes_per_entry));
  bytes_ += bytes_per_entry * options_.bit_strings.size();
  afford(0);
  for (const std::string& bits : options_.bit_strings) list.read_one({"amplitudes", bits});
  strings_ = std::move(list.strings);
}

void Job::ask_of_the_state() {
  questions_.top = std::min(options_.top.value_or(usual_top), Index{1} << survey_->wires);
  bytes_ += bytes_per_string(circuit_) * questions_.top;
  read_strings();
  for (const BitString& string : strings_) indices_.push_back(string.index.value_or(0));
  questions_.amplitudes = indices_;
  if (options_.state) questions_.state = &*options_.state;
}

void Job::report(const Answers& answers, CircuitResult& result) const {
  result.top.reserve(answers.top.size());
  for (const auto [probability, index] : answers.top) {
    result.top.emplace_back(survey_->bits_of(index), probability / answers.norm);
  }
  const std::vector<Estimate>& estimates = result.sets[0].estimates;
  for (std::size_t n = 0; n < expected_; ++n)
    result.expect.emplace_back(observables_.names()[n], estimates[n].value);
  if (has_first_observable(options_) && expected_ < estimates.size())
    result.observable = estimates[expected_].value;
  result.amplitudes.reserve(strings_.size());
  for (std::size_t n = 0; n < strings_.size(); ++n) {
    result.amplitudes.emplace_back(strings_[n].bits, strings_[n].index ? answers.amplitudes[n] : 0);
  }
}

}  // namespace outcore::quantum
