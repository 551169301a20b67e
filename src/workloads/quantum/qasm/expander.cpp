#include "workloads/quantum/qasm/expander.h"

#include <bit>
#include <cmath>
#include <optional>

namespace outcore::quantum::qasm {
namespace {

/// The table of matrices with angles has 2 to this many places.
constexpr unsigned hash_bits = 9;

/// The one exponent that whole powers come to. Far past any limit, it stops growing.
std::optional<double> whole_exponent(std::span<const double> powers) {
  double product = 1;
  for (const double exponent : powers) {
    if (exponent != std::floor(exponent)) return std::nullopt;
    product = std::clamp(product * exponent, -0x1p53, 0x1p53);
  }
  return product;
}

/// The angles of a built-in gate, none of which varies.
class PlainAngles {
 public:
  explicit PlainAngles(std::span<const Traced> angles) : count_(angles.size()) {
    std::ranges::transform(angles, values_.begin(), &Traced::value);
  }
  std::span<const double> values() const { return std::span(values_).first(count_); }

 private:
  std::array<double, most_library_angles> values_{};
  std::size_t count_;
};

}  // namespace

Expander::Expander(Builder& builder)
    : builder_(builder),
      record_([&builder](const Node& node) { return builder.add_node(node); }),
      stored_((1U << hash_bits) + 2 * library().size()) {}

void Expander::expand(const Call& call) { apply(call, {}, call.qubits, {}, circuit_); }

void Expander::apply(const Call& call, Angles parameters, Qubits qubits, Numbers outer_powers,
                     Sink& sink) {
  const Gate& gate = *call.gate;
  if (gate.is_opaque) {
    builder_.refuse(fmt::format("\"{}\" is opaque: it has no matrix to simulate", gate.name));
  }
  builder_.spend(call.steps());
  if (call.has_pow) ++powers_met_;
  const std::vector<Traced> values = evaluate(call.formula, parameters, record_);
  if (!std::ranges::all_of(values, [](Traced v) { return std::isfinite(v.value); })) {
    builder_.refuse(fmt::format("a parameter of \"{}\" is not a finite number", gate.name));
  }
  std::vector<double> powers;
  for (std::size_t n = call.exponents; n-- > 0;) {
    if (values[n].varies()) builder_.refuse(only_in_angles);
    powers.push_back(values[n].value);
  }
  powers.insert(powers.end(), outer_powers.begin(), outer_powers.end());
  if (powers.size() > most_powers) {
    builder_.refuse(fmt::format("a gate takes at most {} of inv and pow", most_powers));
  }

  const std::size_t outer_controls = sink.controls.size();
  const std::size_t added = call.negated.size();
  const std::size_t controls = added + (gate.built_in == nullptr ? 0 : gate.built_in->controls);
  for (std::size_t n = 0; n < controls; ++n) {
    sink.controls.push_back({qubits[n], n < added && call.negated[n]});
  }
  const Use use{gate, Angles(values).subspan(call.exponents), qubits.subspan(controls), powers};
  if (gate.built_in != nullptr) {
    apply_built_in(use, sink);
  } else if (!gate.body.empty()) {
    apply_defined(use, sink);
  }
  sink.controls.resize(outer_controls);
}

void Expander::apply_built_in(const Use& use, Sink& sink) {
  const LibraryGate& gate = *use.gate.built_in;
  if (gate.matrix == nullptr) return;
  if (std::ranges::any_of(use.angles, &Traced::varies)) {
    apply_varying(use, sink);
  } else if (sink.product != nullptr || std::abs(whole_exponent(use.powers).value_or(0)) != 1) {
    apply_matrix(raised(gate.matrix(PlainAngles(use.angles).values()), use.powers), use.qubits,
                 sink);
  } else if (gate.name == "swap" && sink.controls.empty()) {
    builder_.add(Instruction::Kind::swap, use.qubits);
  } else {
    builder_.add(Instruction::Kind::gate, use.qubits, sink.controls, shared_matrix(use));
  }
}

void Expander::apply_varying(const Use& use, Sink& sink) {
  const std::optional<double> exponent = whole_exponent(use.powers);
  if (!exponent || sink.product != nullptr) {
    builder_.refuse(
        "a fractional \"pow\" cannot take a gate that depends on an input with several values or a "
        "gradient");
  }
  builder_.foresee({.instructions = 1}, std::abs(*exponent));
  for (auto left = static_cast<std::int64_t>(std::abs(*exponent)); left-- > 0;) {
    builder_.add(Instruction::Kind::gate, use.qubits, sink.controls,
                 builder_.add_varying(*use.gate.built_in, use.angles, *exponent < 0));
  }
}

void Expander::apply_defined(const Use& use, Sink& sink) {
  const std::optional<double> exponent = whole_exponent(use.powers);
  const bool is_plain = exponent && std::abs(*exponent) <= 1;
  if (!is_plain && use.gate.body.size() == 1) {
    apply_inner(use.gate.body.front(), use, use.powers, sink);
  } else if (!is_plain && use.qubits.size() <= most_instruction_targets &&
             !(exponent && builder_.has_parameters())) {
    static constexpr std::uint32_t own[most_instruction_targets] = {0, 1, 2};
    Unitary product(use.qubits.size());
    Sink collector{&product};
    apply_body({use.gate, use.angles, Qubits(own).first(use.qubits.size()), {}}, false, collector);
    apply_matrix(raised(product, use.powers), use.qubits, sink);
  } else if (exponent) {
    for (auto left = static_cast<std::int64_t>(std::abs(*exponent)); left-- > 0;) {
      const Work before = builder_.done();
      apply_body(use, *exponent < 0, sink);
      builder_.foresee(builder_.since(before), static_cast<double>(left));
    }
  } else {
    builder_.refuse(
        fmt::format("a fractional \"pow\" of \"{}\" is not supported: it is several "
                    "gates on more than {} qubits",
                    use.gate.name, most_instruction_targets));
  }
}

void Expander::apply_body(const Use& use, bool inverted, Sink& sink) {
  static constexpr double inverse[] = {-1};
  const Work least = use.gate.least;
  builder_.foresee({sink.product == nullptr ? least.instructions : 0, least.steps});
  const std::vector<Call>& body = use.gate.body;
  for (std::size_t n = 0; n < body.size(); ++n) {
    apply_inner(body[inverted ? body.size() - 1 - n : n], use,
                inverted ? Numbers(inverse) : Numbers(), sink);
  }
}

void Expander::apply_inner(const Call& call, const Use& use, Numbers outer_powers, Sink& sink) {
  std::vector<std::uint32_t> qubits = call.qubits;
  for (std::uint32_t& qubit : qubits) qubit = use.qubits[qubit];
  apply(call, use.angles, qubits, outer_powers, sink);
}

void Expander::apply_matrix(const Unitary& matrix, Qubits targets, Sink& sink) {
  if (sink.product == nullptr) {
    builder_.add(Instruction::Kind::gate, targets, sink.controls, builder_.add_matrix(matrix));
    return;
  }
  Unitary& product = *sink.product;
  builder_.spend(product.entries.size());
  std::uint64_t controls = 0;
  std::uint64_t ones = 0;
  for (const Operand control : sink.controls) {
    controls |= 1U << control.qubit;
    ones |= control.negated == 0 ? 1U << control.qubit : 0;
  }
  product = widened(matrix, targets, controls, ones, std::countr_zero(product.size)) * product;
}

Unitary Expander::raised(Unitary matrix, Numbers powers) {
  constexpr std::uint64_t steps_per_entry = 128;
  for (const double exponent : powers) {
    if (std::abs(exponent) > 0x1p53) builder_.refuse("this exponent is too large");
    if (exponent != -1) builder_.spend(steps_per_entry * matrix.entries.size());
    matrix = power(matrix, exponent);
  }
  return matrix;
}

/// A gate without angles has a place in the table for itself and one for its inverse. The others
/// share the rest by hash, which catches the angles that a circuit repeats in constant memory.
std::uint32_t Expander::shared_matrix(const Use& use) {
  const LibraryGate* gate = use.gate.built_in;
  const bool inverted = whole_exponent(use.powers) == -1;
  Stored wanted{gate};
  const PlainAngles angles(use.angles);
  std::ranges::copy(angles.values(), wanted.key.begin());
  wanted.key.back() = inverted ? -1 : 1;
  std::uint64_t hash = 2 * (gate - library().data()) + (inverted ? 1 : 0);
  for (const double angle : angles.values()) {
    hash = (std::rotl(hash, 23) ^ std::bit_cast<std::uint64_t>(angle)) * 0x9e3779b97f4a7c15U;
  }
  Stored& stored =
      stored_[use.angles.empty() ? (1U << hash_bits) + hash : hash >> (64 - hash_bits)];
  if (stored.gate != gate || stored.key != wanted.key) {
    const Unitary matrix = gate->matrix(angles.values());
    wanted.start = builder_.add_matrix(inverted ? power(matrix, -1) : matrix);
    stored = wanted;
  }
  return stored.start;
}

}  // namespace outcore::quantum::qasm
