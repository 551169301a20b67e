/// Arithmetic that has been read. What depends on a parameter of the circuit goes on a *tape*,
/// which is evaluated for each set of values, and differentiated backwards.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

namespace outcore::quantum::qasm {

struct Term {
  enum class Kind : std::uint8_t {
    number,
    parameter,  ///< Of the gate that is being defined. On a tape, it is a copy of its operand.
    input,      ///< A parameter of the circuit.
    function,
    negate,
    binary,
  };

  Kind kind = Kind::number;
  /// Of the parameter, the input or the function, or a `Condition::Operation`.
  std::uint32_t index = 0;
  double number = 0;

  bool operator==(const Term&) const = default;
};

/// Any number of expressions, one after another, in postfix order.
using Formula = std::vector<Term>;

struct Function {
  std::string_view name;
  double (*value)(double);
  double (*slope)(double);
};

std::span<const Function> functions();

/// A term on a tape. Its operands are earlier nodes.
struct Node {
  Term term;
  std::uint32_t left = 0;
  std::uint32_t right = 0;
};

/// A number, or the node that will give it.
struct Traced {
  static constexpr std::uint32_t constant = ~0U;

  double value = 0;
  std::uint32_t node = constant;

  bool varies() const { return node != constant; }
};

/// Appends a node to the tape, and returns its number.
using Record = std::function<std::uint32_t(const Node&)>;

/// A value for each expression. They may be infinite or NaN.
std::vector<Traced> evaluate(const Formula& formula, std::span<const Traced> parameters,
                             const Record& record);

/// The value of each node.
std::vector<double> values_on(std::span<const Node> tape, std::span<const double> inputs);

/// Takes the derivatives of some result by the nodes' `values`, and adds those by the inputs.
void pull_back(std::span<const Node> tape, std::span<const double> values,
               std::vector<double> slopes, std::span<double> by_inputs);

}  // namespace outcore::quantum::qasm
