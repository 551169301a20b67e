#pragma once

#include "workloads/stencil/language/lexer.h"
#include "workloads/stencil/language/syntax.h"

namespace outcore::stencil {

/// A cursor over the tokens, and precedence climbing on it.
class ExpressionParser {
 public:
  explicit ExpressionParser(const SourceText& source)
      : source_(source), tokens_(tokens_of(source)) {}

  Expr expression();
  Expr name();
  /// A name, with its subscript if it has one.
  Expr target();
  /// What stands between an opening bracket, just taken, and `closer`. Each may be a slice.
  /// Where no count of items would reveal a decimal comma, whatever may be one is refused.
  std::vector<Expr> list(std::string_view closer, bool hides_decimal_commas = false);
  /// Reads a table's entries, after its `[`.
  void entries(Statement& table);

  /// Inside brackets, this passes over the ends of lines.
  const Token& peek();
  Token take();
  /// Takes a symbol, or a keyword in any case, if it is next.
  bool accept(std::string_view spelling);
  void expect(std::string_view spelling);
  [[noreturn]] void refuse(std::string_view expected);

 private:
  Expr binary(int least_precedence);
  Expr unary();
  Expr primary();
  Expr item();
  bool is_next(std::string_view spelling) { return peek().is(spelling); }
  bool joins_whole_numbers(std::size_t comma) const;
  Expr join(Expr::Kind kind, Place place, std::vector<Expr> parts,
            std::string_view name = {}) const;
  template <class... Operands>
  Expr operation(Op op, Place place, Operands... operands) const;
  void require_shallow(int depth, Place place) const;

  const SourceText& source_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  int open_brackets_ = 0;
  int depth_ = 0;
};

}  // namespace outcore::stencil
