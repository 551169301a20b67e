/// Conditions and assignments, with the precedences of OpenQASM 3, which are C's.
#pragma once

#include <optional>

#include "workloads/quantum/condition.h"
#include "workloads/quantum/qasm/bounds.h"
#include "workloads/quantum/qasm/expression.h"

namespace outcore::quantum::qasm {

/// Reads `bool`, `uint[N]` and the like. An `angle` counts as real.
Type read_type(Lexer& lexer, const Scope& scope);

class ConditionParser {
 public:
  static Condition read(Lexer& lexer, const Scope& scope);
  /// Reads the labels of a `case`. It holds where one equals the expression at `subject`.
  static Condition read_case(Lexer& lexer, const Scope& scope, const Lexer& subject);
  /// Reads `= value`, `+= value` and the like.
  static Condition read_assignment(Lexer& lexer, const Scope& scope, Range target);
  /// Whether `name[index]` is next, with an index that reads bits or variables.
  static bool has_varying_index(Lexer lexer, const Scope& scope);
  /// Reads `name[index] = value`, with such an index.
  static Condition read_bit_assignment(Lexer& lexer, const Scope& scope);
  static Condition clearing(Range target);

 private:
  using Operation = Condition::Operation;

  /// An expression whose steps are the last ones so far.
  struct Operand {
    Type type;
    std::size_t first_step;
    /// A `~` or `<<` of a plain number in it. Qiskit leaves out the width of such a number, which
    /// is that of the operand or the variable that it meets.
    std::optional<Token> needs_width = {};
  };

  ConditionParser(Lexer& lexer, const Scope& scope) : lexer_(lexer), scope_(scope) {}

  Operand binary(int least_precedence, int depth);
  Operand unary(int depth);
  Operand atom(int depth);
  Operand cast(int depth);
  /// An expression that needs no width from around it.
  Operand complete(int depth);
  Operand bits(Range range, Place place);
  Operand whole_number(std::string_view digits, unsigned base, Place place);
  Operand known(Value value);
  void read_index(int depth);

  Operand combine(Operation operation, const Token& symbol, Operand left, Operand right);
  Type result_type(Operation operation, const Token& symbol, Type left, Type right) const;
  /// Gives an operand that needs a width that of `other`.
  void settle_width(Operand& operand, Type other);
  void convert(Type from, Type to);
  Condition store(Operand value, Range target, Place place);

  Lexer& lexer_;
  const Scope& scope_;
  std::vector<Condition::Step> steps_;
  std::vector<std::uint32_t> words_;
};

}  // namespace outcore::quantum::qasm
