#include "workloads/quantum/noise/model.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "support/text.h"
#include "workloads/quantum/circuit.h"
#include "workloads/quantum/qasm/bounds.h"
#include "workloads/quantum/qasm/library.h"

namespace outcore::quantum {

class NoiseModel::Reader {
 public:
  Reader(NoiseModel& model, const workload::SourceText& source,
         const std::function<void(std::uint64_t)>& hold)
      : model_(model), source_(source), hold_(hold) {}

  void read() {
    const Json document = parse();
    const Json& errors = list(member(document, "errors"));
    for (std::size_t n = 0; n < errors.size(); ++n) {
      place_ = fmt::format(" errors[{}]:", n);
      const Json& type = member(errors[n], "type");
      if (type != "qerror" && type != "roerror") refuse("its type must be qerror or roerror");
      type == "qerror" ? read_quantum_error(errors[n]) : read_readout_error(errors[n]);
    }
  }

 private:
  using Json = nlohmann::json;
  using Matrices = std::vector<qasm::Unitary>;

  static constexpr std::size_t most_operators = 4096;
  static constexpr std::uint64_t most_products = 1 << 22;
  static constexpr double tolerance = 1e-6;

  [[noreturn]] void refuse(std::string_view cause) const {
    throw Error(ErrorKind::bad_input, fmt::format("{}:{} {}", source_.name, place_, cause));
  }

  Json parse() const try {
    constexpr std::uint64_t bytes_per_value = 160;
    constexpr int deepest = 32;
    int depth = 0;
    std::uint64_t values = 1;
    for (const char c : source_.text) {
      const bool opens = c == '[' || c == '{';
      values += opens || c == ',' ? 1 : 0;
      depth = std::max(0, depth + (opens ? 1 : c == ']' || c == '}' ? -1 : 0));
      if (depth > deepest) refuse("its brackets are nested too deep for a noise model");
    }
    hold_(bytes_per_value * values + 2 * source_.text.size());
    return Json::parse(source_.text);
  } catch (const Json::parse_error& error) {
    source_.refuse(static_cast<workload::Place>(std::min(error.byte - 1, source_.text.size())),
                   "this is not JSON; write a noise model with "
                   "json.dump(model.to_dict(serializable=True), file)");
  } catch (const Json::out_of_range&) {
    refuse("a number is out of range");
  }

  const Json& member(const Json& object, const char* key) const {
    if (!object.contains(key)) refuse(fmt::format("\"{}\" is missing", key));
    return object[key];
  }
  const Json& list(const Json& value) const {
    if (!value.is_array()) refuse(fmt::format("expected a list, and found {}", value.type_name()));
    return value;
  }
  const Json& list(Json&&) const = delete;
  std::string text(const Json& value) const {
    if (!value.is_string()) refuse(fmt::format("expected a name, and found {}", value.type_name()));
    return value.get<std::string>();
  }
  double number(const Json& value) const {
    if (!value.is_number())
      refuse(fmt::format("expected a number, and found {}", value.type_name()));
    return value.get<double>();
  }

  std::vector<double> distribution(const Json& value) const {
    std::vector<double> chances;
    double sum = 0;
    for (const Json& each : list(value)) {
      if (number(each) < -tolerance) refuse("a probability is negative");
      sum += chances.emplace_back(std::max(0.0, number(each)));
    }
    if (std::abs(sum - 1) > tolerance) refuse(fmt::format("its probabilities add up to {}", sum));
    return chances;
  }

  Qubits qubits(const Json& value) const {
    Qubits found;
    for (const Json& each : list(value)) {
      if (!each.is_number_unsigned() || each >= qasm::most_bits)
        refuse(fmt::format("a qubit is a whole number from 0 to {}", qasm::most_bits - 1));
      found.push_back(each.get<std::uint32_t>());
    }
    if (found.empty() || std::set(found.begin(), found.end()).size() != found.size())
      refuse("a list of qubits is empty, or names one twice");
    return found;
  }

  std::vector<Qubits> places_of(const Json& error) const {
    std::vector<Qubits> places;
    if (error.contains("gate_qubits")) {
      for (const Json& each : list(error["gate_qubits"])) places.push_back(qubits(each));
    }
    return places.empty() ? std::vector<Qubits>(1) : places;
  }

  qasm::Unitary matrix(const Json& rows, std::size_t width) const {
    qasm::Unitary found(width);
    found.entries.clear();
    for (const Json& row : list(rows)) {
      if (list(row).size() != found.size) break;
      for (const Json& x : row) {
        const bool is_pair = x.is_array() && x.size() == 2;
        found.entries.emplace_back(number(is_pair ? x[0] : x), is_pair ? number(x[1]) : 0);
      }
    }
    if (rows.size() != found.size || found.entries.size() != found.size * found.size)
      refuse(fmt::format("a matrix on these qubits has {0} rows of {0} entries", found.size));
    return found;
  }

  qasm::Unitary gate(const std::string& name, std::span<const double> angles, const Qubits& on,
                     std::size_t width) const {
    for (const qasm::LibraryGate& each : qasm::library()) {
      if (each.name != name || each.angles != angles.size()) continue;
      if (each.matrix == nullptr) return qasm::Unitary(width);
      if (each.controls + each.targets != on.size()) break;
      const std::span all(on);
      Mask controls = 0;
      for (const std::uint32_t qubit : all.first(each.controls)) controls |= Mask{1} << qubit;
      return widened(each.matrix(angles), all.subspan(each.controls), controls, controls, width);
    }
    refuse(fmt::format("there is no instruction \"{}\" with {} on {}", name,
                       counted(angles.size(), "parameter"), counted(on.size(), "qubit")));
  }

  /// The Kraus operators of one instruction, on all `width` qubits of its error.
  Matrices operators_of(const Json& instruction, std::size_t width) const {
    static const Json none = Json::array();
    const std::string name = text(member(instruction, "name"));
    const Qubits on = qubits(member(instruction, "qubits"));
    const Json& given = instruction.contains("params") ? list(instruction["params"]) : none;
    if (instruction.contains("condition")) refuse("an error's instruction cannot have a condition");
    Matrices found;
    if (name == "kraus" || name == "unitary") {
      if (given.size() > most_operators) refuse("it has too many Kraus operators");
      for (const Json& each : given) found.push_back(matrix(each, on.size()));
    } else if (name == "reset" && on.size() == 1) {
      found = {{1, 0, 0, 0}, {0, 1, 0, 0}};
    } else if (name == "pauli" && given.size() == 1) {
      const std::string letters = lower_case(text(given[0]));
      if (letters.size() != on.size() || letters.find_first_not_of("ixyz") != std::string::npos)
        refuse("a Pauli string has I, X, Y or Z for each of its qubits");
      qasm::Unitary product(width);
      for (std::size_t n = 0; n < on.size(); ++n)
        product = gate({letters[on.size() - 1 - n]}, {}, {on[n]}, width) * product;
      return {product};
    } else {
      std::vector<double> angles;
      for (const Json& each : given) angles.push_back(number(each));
      return {gate(name, angles, on, width)};
    }
    for (qasm::Unitary& each : found) each = widened(each, on, 0, 0, width);
    return found;
  }

  /// Those of instructions in a row, which happen with this probability.
  Matrices operators_of(const Json& instructions, double probability, std::size_t width) {
    Matrices products(1, qasm::Unitary(width));
    for (Complex& entry : products[0].entries) entry *= std::sqrt(probability);
    for (const Json& instruction : instructions) {
      const Matrices earlier = std::exchange(products, {});
      for (const qasm::Unitary& later : operators_of(instruction, width)) {
        for (const qasm::Unitary& each : earlier) products.push_back(later * each);
        if (products.size() > most_operators) refuse("it has too many Kraus operators");
        if ((products_ += earlier.size()) > most_products) refuse("the model is too large");
      }
    }
    return products;
  }

  std::size_t width_of(const Json& terms) const {
    std::size_t width = 1;
    for (const Json& term : terms) {
      for (const Json& instruction : list(term))
        width = std::max<std::size_t>(width,
                                      1 + std::ranges::max(qubits(member(instruction, "qubits"))));
    }
    if (width > most_instruction_targets) {
      refuse(fmt::format("it acts on {} qubits, and the limit is {}", width,
                         most_instruction_targets));
    }
    return width;
  }

  void require_channel(const Matrices& kraus, std::size_t width) const {
    qasm::Unitary missing(width);
    for (const qasm::Unitary& each : kraus) {
      const qasm::Unitary square = power(each, -1) * each;
      for (std::size_t n = 0; n < square.entries.size(); ++n)
        missing.entries[n] -= square.entries[n];
    }
    if (!std::ranges::all_of(missing.entries, [](Complex x) { return std::abs(x) < tolerance; }))
      refuse("it is no quantum channel, since it does not keep the total probability at 1");
  }

  void read_quantum_error(const Json& error) {
    const Json& terms = list(member(error, "instructions"));
    const std::vector<double> chances = distribution(member(error, "probabilities"));
    if (chances.size() != terms.size()) refuse("it needs a probability for each of its terms");
    const std::size_t width = width_of(terms);
    const std::uint64_t bytes_per_operator = 256 + (std::uint64_t{32} << (2 * width));
    Matrices kraus;
    for (std::size_t n = 0; n < terms.size(); ++n) {
      for (qasm::Unitary& each : operators_of(terms[n], chances[n], width))
        kraus.push_back(std::move(each));
      if (kraus.size() > most_operators) refuse("it has too many Kraus operators");
    }
    require_channel(kraus, width);
    // Two more copies of the largest one are held while it is made.
    const std::uint64_t bytes = bytes_per_operator * kraus.size();
    hold_(bytes +
          2 * (bytes - std::min(bytes, std::exchange(largest_, std::max(largest_, bytes)))));
    const auto channel = static_cast<std::uint32_t>(model_.channels_.size());
    const bool acts = !model_.channels_.emplace_back(kraus).does_nothing();
    const std::vector<Qubits> places = places_of(error);
    for (const Json& operation : list(member(error, "operations"))) {
      constexpr std::uint64_t bytes_per_rule = 256;
      if (width > 1 && (operation == "measure" || operation == "reset" || operation == "id"))
        refuse(fmt::format("an error of {} acts on one qubit", text(operation)));
      if ((products_ += places.size()) > most_products) refuse("the model is too large");
      for (const Qubits& place : places) {
        hold_(bytes_per_rule + sizeof(std::uint32_t) * place.size());
        std::vector<std::uint32_t>& channels = model_.rules_[text(operation)][place];
        if (acts) channels.push_back(channel);
      }
    }
  }

  void read_readout_error(const Json& error) {
    constexpr const char* correlated =
        "a readout error acts on one qubit, with 2 rows of 2 entries";
    const Json& rows = list(member(error, "probabilities"));
    if (rows.size() != 2 || rows[0].size() != 2 || rows[1].size() != 2) refuse(correlated);
    const Misreading misreading{distribution(rows[0])[1], distribution(rows[1])[0]};
    for (const Qubits& place : places_of(error)) {
      if (place.size() > 1) refuse(correlated);
      if (!model_.misreadings_.emplace(place, misreading).second)
        refuse("these qubits have a readout error already");
    }
  }

  NoiseModel& model_;
  const workload::SourceText& source_;
  const std::function<void(std::uint64_t)>& hold_;
  std::string place_;
  std::uint64_t products_ = 0;
  std::uint64_t largest_ = 0;
};

NoiseModel::NoiseModel(const workload::SourceText& json,
                       const std::function<void(std::uint64_t)>& hold) {
  Reader(*this, json, hold).read();
}

std::span<const std::uint32_t> NoiseModel::channels_for(
    std::string_view operation, std::span<const std::uint32_t> qubits) const {
  const auto rules = rules_.find(operation);
  if (rules == rules_.end()) return {};
  for (const Qubits& place : {Qubits(qubits.begin(), qubits.end()), Qubits()}) {
    if (const auto rule = rules->second.find(place); rule != rules->second.end())
      return rule->second;
  }
  return {};
}

const NoiseModel::Misreading* NoiseModel::misreading(std::uint32_t qubit) const {
  if (misreadings_.empty()) return nullptr;
  for (const Qubits& place : {Qubits{qubit}, Qubits()}) {
    if (const auto found = misreadings_.find(place); found != misreadings_.end())
      return &found->second;
  }
  return nullptr;
}

}  // namespace outcore::quantum
