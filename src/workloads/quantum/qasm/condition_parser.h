/// The condition of an `if`, with the precedences of OpenQASM 3, which are C's.
#pragma once

#include <fmt/core.h>

#include <cmath>
#include <optional>

#include "workloads/quantum/condition.h"
#include "workloads/quantum/qasm/bounds.h"
#include "workloads/quantum/qasm/expression.h"

namespace outcore::quantum::qasm {

class ConditionParser {
 public:
  static Condition read(Lexer& lexer, const Scope& scope) {
    ConditionParser parser(lexer, scope);
    parser.binary(0, 0);
    return {parser.steps_, parser.words_};
  }

 private:
  using Operation = Condition::Operation;
  /// The bits of an expression's type. A plain number has none.
  using Width = std::optional<std::uint32_t>;

  struct Operator {
    std::string_view symbol;
    int precedence;
    Operation operation;
  };
  static constexpr Operator operators[] = {
      {"||", 0, Operation::either},     {"&&", 1, Operation::both},
      {"|", 2, Operation::bit_or},      {"^", 3, Operation::bit_xor},
      {"&", 4, Operation::bit_and},     {"==", 5, Operation::equal},
      {"!=", 5, Operation::unequal},    {"<", 6, Operation::less},
      {"<=", 6, Operation::at_most},    {">", 6, Operation::greater},
      {">=", 6, Operation::at_least},   {"<<", 7, Operation::shift_left},
      {">>", 7, Operation::shift_right}};

  ConditionParser(Lexer& lexer, const Scope& scope) : lexer_(lexer), scope_(scope) {}

  Width binary(int least_precedence, int depth) {
    Width width = unary(depth);
    while (true) {
      const auto* found = std::find_if(std::begin(operators), std::end(operators),
                                       [&](const auto& o) { return lexer_.peek().is(o.symbol); });
      if (found == std::end(operators) || found->precedence < least_precedence) return width;
      const Token symbol = lexer_.take();
      const Width right = binary(found->precedence + 1, depth + 1);
      const Operation operation = found->operation;
      steps_.push_back({operation, 0, symbol.is("<<") ? known(width, symbol) : 0});
      if (operation >= Operation::both) {
        width = 1;
      } else if (operation >= Operation::bit_and) {
        width = std::max(width, right);
      }
    }
  }

  Width unary(int depth) {
    lexer_.check_depth(depth);
    const Token token = lexer_.peek();
    if (steps_.size() + words_.size() > most_terms) {
      lexer_.refuse(token.place, fmt::format("a statement has at most {} terms", most_terms));
    }
    if (lexer_.accept("!")) {
      unary(depth + 1);
      steps_.push_back({Operation::is_zero});
      return 1;
    }
    if (lexer_.accept("~")) {
      const std::uint32_t width = known(unary(depth + 1), token);
      steps_.push_back({Operation::invert, 0, width});
      return width;
    }
    if (token.is("(")) return bracket(depth);
    if (token.kind == Token::Kind::number) return constant(lexer_.take().spelling, token.place);
    if (const auto found = scope_.values.find(token.spelling); found != scope_.values.end()) {
      return constant(fmt::format("{:.17g}", found->second), lexer_.take().place);
    }
    return scope_.bits.contains(token.spelling) ? bits() : keyword(depth);
  }

  Width keyword(int depth) {
    if (lexer_.peek().is("true") || lexer_.peek().is("false")) {
      constant(lexer_.take().is("true") ? "1" : "0", {});
      return 1;
    }
    if (lexer_.accept("bool")) {
      bracket(depth);
      steps_.insert(steps_.end(), 2, {Operation::is_zero});
      return 1;
    }
    if (!lexer_.accept("uint")) return bits();
    if (!lexer_.peek().is("[")) return bracket(depth);
    const std::uint32_t width = read_size(lexer_, scope_);
    bracket(depth);
    steps_.push_back({Operation::narrow, 0, width});
    return width;
  }

  Width bracket(int depth) {
    lexer_.expect("(");
    const Width width = binary(0, depth + 1);
    lexer_.expect(")");
    return width;
  }

  Width bits() {
    const Range range = read_range(lexer_, scope_, scope_.bits);
    steps_.push_back({Operation::bits, range.first, range.size});
    return range.size;
  }

  Width constant(std::string_view digits, Place place) {
    if (digits.size() > most_digits || digits.find_first_not_of("0123456789") < digits.size()) {
      lexer_.refuse(place, fmt::format("a condition takes whole numbers from 0, of up to {} digits",
                                       most_digits));
    }
    const auto first = static_cast<std::uint32_t>(words_.size());
    for (const char digit : digits) {
      auto carry = static_cast<std::uint64_t>(digit - '0');
      for (std::size_t n = first; n < words_.size(); ++n, carry >>= 32U) {
        carry += std::uint64_t{10} * words_[n];
        words_[n] = static_cast<std::uint32_t>(carry);
      }
      if (carry > 0) words_.push_back(static_cast<std::uint32_t>(carry));
    }
    steps_.push_back(
        {Operation::constant, first, static_cast<std::uint32_t>(words_.size()) - first});
    return std::nullopt;
  }

  std::uint32_t known(Width width, const Token& symbol) const {
    if (width) return *width;
    lexer_.refuse(symbol.place,
                  fmt::format("{} needs the width of its operand: write a number as in uint[8](1)",
                              symbol.spelling));
  }

  Lexer& lexer_;
  const Scope& scope_;
  std::vector<Condition::Step> steps_;
  std::vector<std::uint32_t> words_;
};

}  // namespace outcore::quantum::qasm
