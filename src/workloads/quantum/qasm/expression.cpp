#include "workloads/quantum/qasm/expression.h"

#include <fmt/core.h>

#include <cmath>
#include <numbers>

#include "workloads/quantum/condition.h"
#include "workloads/quantum/qasm/bounds.h"

namespace outcore::quantum::qasm {
namespace {

using Kind = Term::Kind;
using Operation = Condition::Operation;
using std::numbers::pi;

constexpr std::pair<std::string_view, double> constants[] = {{"pi", pi},
                                                             {"\u03c0", pi},
                                                             {"tau", 2 * pi},
                                                             {"\u03c4", 2 * pi},
                                                             {"euler", std::numbers::e},
                                                             {"\u2107", std::numbers::e}};

struct Parser {
  Lexer& lexer;
  const Scope& scope;
  Formula& formula;
  /// OpenQASM 3 means exclusive or by `^`, which an angle cannot mean but an index can.
  bool refuses_caret = false;

  void add(Operation operation) {
    formula.push_back({Kind::binary, static_cast<std::uint32_t>(operation)});
  }

  void sum(int depth) {
    product(depth);
    while (lexer.peek().is("+") || lexer.peek().is("-")) {
      const Token sign = lexer.take();
      product(depth);
      add(sign.is("+") ? Operation::add : Operation::subtract);
    }
  }

  void product(int depth) {
    factor(depth);
    while (lexer.peek().is("*") || lexer.peek().is("/") || lexer.peek().is("%")) {
      const Token sign = lexer.take();
      factor(depth);
      add(sign.is("*")   ? Operation::multiply
          : sign.is("/") ? Operation::divide
                         : Operation::remainder);
    }
  }

  /// A power binds tighter than a sign on its left, and groups from the right.
  void factor(int depth) {
    lexer.check_depth(depth);
    if (formula.size() > most_terms) {
      lexer.refuse(lexer.peek().place, fmt::format("a statement has at most {} terms", most_terms));
    }
    if (lexer.peek().is("+") || lexer.peek().is("-")) {
      const bool negates = lexer.take().is("-");
      factor(depth + 1);
      if (negates) formula.push_back({Kind::negate});
      return;
    }
    atom(depth);
    if (refuses_caret && lexer.peek().is("^")) {
      lexer.refuse(lexer.peek().place, "exclusive or is not supported here; for a power, write **");
    }
    if (lexer.accept("^") || lexer.accept("**")) {
      factor(depth + 1);
      add(Operation::power);
    }
  }

  void atom(int depth) {
    if (lexer.peek().kind == Token::Kind::number) {
      const Token token = lexer.take();
      if (std::isnan(token.number)) lexer.refuse(token.place, "this number is out of range");
      formula.push_back({.number = token.number});
    } else if (lexer.accept("(")) {
      sum(depth + 1);
      lexer.expect(")");
    } else {
      const Token name = lexer.name("a number");
      formula.push_back(lexer.peek().is("(") ? function(name, depth) : variable(name));
    }
  }

  Term function(const Token& name, int depth) {
    for (std::uint32_t index = 0; index < functions().size(); ++index) {
      if (!name.is(functions()[index].name)) continue;
      atom(depth);
      return {Kind::function, index};
    }
    lexer.refuse(name.place, fmt::format("the function \"{}\" is not supported", name.spelling));
  }

  Term variable(const Token& name) const {
    if (const auto found = scope.parameters.find(name.spelling); found != scope.parameters.end()) {
      return {Kind::parameter, found->second};
    }
    if (const auto found = scope.values.find(name.spelling); found != scope.values.end()) {
      const Value& value = found->second;
      return value.parameter ? Term{Kind::input, *value.parameter} : Term{.number = value.number};
    }
    if (const std::optional<double> value = constant_named(name)) return {.number = *value};
    if (scope.bits.contains(name.spelling)) {
      lexer.refuse(name.place,
                   "bits and variables can be read only in a condition or an assignment; a number "
                   "that never changes can be declared \"const\"");
    }
    const std::string hint = nearest(name.spelling, scope.parameters);
    lexer.refuse(name.place,
                 fmt::format("unknown name \"{}\"{}", name.spelling,
                             hint.empty() ? nearest(name.spelling, scope.values) : hint));
  }
};

double read_constant(Lexer& lexer, const Scope& scope, bool refuses_caret) {
  const Place place = lexer.peek().place;
  Formula formula;
  Parser{lexer, scope, formula, refuses_caret}.sum(0);
  for (const Term& term : formula) {
    if (term.kind == Kind::parameter) lexer.refuse(place, "this cannot depend on a parameter");
    if (term.kind == Kind::input) lexer.refuse(place, only_in_angles);
  }
  const double value = formula.size() == 1 ? formula[0].number : evaluate(formula, {}, {})[0].value;
  if (!std::isfinite(value)) lexer.refuse(place, "this is not a finite number");
  return value;
}

/// Nearly every index is one digit or two, which need no formula.
std::int64_t read_index(Lexer& lexer, const Scope& scope) {
  const Token& next = lexer.peek();
  const bool is_plain = next.kind == Token::Kind::number && next.spelling.size() <= 2 &&
                        next.number == std::floor(next.number) && lexer.is_followed_by(']');
  return is_plain ? static_cast<std::int64_t>(lexer.take().number) : read_integer(lexer, scope);
}

}  // namespace

void read_expression(Lexer& lexer, const Scope& scope, Formula& formula) {
  Parser{lexer, scope, formula}.sum(0);
}

double read_number(Lexer& lexer, const Scope& scope) { return read_constant(lexer, scope, false); }

std::int64_t read_integer(Lexer& lexer, const Scope& scope) {
  const Place place = lexer.peek().place;
  const double value = read_constant(lexer, scope, scope.version == 3);
  if (std::abs(value) >= 0x1p53) lexer.refuse(place, "this number is too large");
  if (value != std::floor(value)) {
    lexer.refuse(place, fmt::format("this must be a whole number, and is {}", value));
  }
  return static_cast<std::int64_t>(value);
}

std::uint32_t read_size(Lexer& lexer, const Scope& scope) {
  lexer.expect("[");
  const Place place = lexer.peek().place;
  const std::int64_t size = read_integer(lexer, scope);
  if (size < 0 || size > most_bits) {
    lexer.refuse(place, fmt::format("a size is from 0 to {}, and this is {}", most_bits, size));
  }
  lexer.expect("]");
  return static_cast<std::uint32_t>(size);
}

std::optional<double> constant_named(const Token& name) {
  for (const auto& [spelling, value] : constants) {
    if (name.is(spelling)) return value;
  }
  return std::nullopt;
}

Range read_range(Lexer& lexer, const Scope& scope, const Names<Range>& registers) {
  const bool is_quantum = &registers == &scope.qubits;
  const Token name = lexer.name(is_quantum ? "a qubit" : "a classical bit");
  const auto found = registers.find(name.spelling);
  if (found == registers.end()) {
    lexer.refuse(name.place, fmt::format("no {} register is named \"{}\"{}",
                                         is_quantum ? "quantum" : "classical", name.spelling,
                                         nearest(name.spelling, registers)));
  }
  const Range whole = found->second;
  if (!lexer.accept("[")) return whole;
  const Place place = lexer.peek().place;
  if (!whole.is_array) lexer.refuse(place, fmt::format("\"{}\" is not an array", name.spelling));
  const auto refuse_slice = [&] {
    if (!lexer.peek().is(":") && !lexer.peek().is("{")) return;
    lexer.refuse(place, "slices and sets of indices are not supported");
  };
  refuse_slice();
  const std::int64_t index = read_index(lexer, scope);
  refuse_slice();
  if (index < 0 || index >= whole.size) {
    lexer.refuse(place, fmt::format("index {} is out of range: \"{}\" has size {}", index,
                                    name.spelling, whole.size));
  }
  lexer.expect("]");
  return {.first = whole.first + static_cast<std::uint32_t>(index)};
}

}  // namespace outcore::quantum::qasm
