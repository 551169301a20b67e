#include <fmt/core.h>

#include "workloads/stencil/language/expression_parser.h"

namespace outcore::stencil {
namespace {

using Kind = Statement::Kind;

class StatementParser {
 public:
  explicit StatementParser(const SourceText& source) : source_(source), in_(source) {}

  std::vector<Statement> file() {
    std::vector<Statement> all;
    while (skip_lines(), in_.peek().kind != Token::Kind::file_end) {
      const Statement head = keyword();
      // A declaration may go on to more of its kind.
      const bool repeats =
          head.kind != Kind::require && head.kind != Kind::grid && head.kind < Kind::boundary;
      do {
        complete(all.emplace_back(head));
      } while (repeats && in_.accept(","));
      require_end();
    }
    return all;
  }

 private:
  void skip_lines() {
    while (in_.peek().kind == Token::Kind::line_end) in_.take();
  }

  void require_end() {
    if (in_.peek().is("and") || in_.peek().is("or")) in_.refuse("&& or ||, in place of the word");
    if (in_.peek().kind < Token::Kind::line_end) in_.refuse("an operator or the end of the line");
  }

  Statement keyword() {
    // In the order of `Kind`.
    const std::vector<std::string> keywords{"param",  "table",  "require", "grid",  "input",
                                            "frames", "series", "points",  "field", "boundary",
                                            "stage",  "inject", "record",  "stop"};
    if (in_.peek().kind != Token::Kind::name) in_.refuse("a statement, such as param or stage");
    const Token word = in_.take();
    const auto found = std::find(keywords.begin(), keywords.end(), lower_case(word.spelling));
    if (found != keywords.end()) return {static_cast<Kind>(found - keywords.begin()), word.place};
    const std::string hint = lower_case(word.spelling) == "let" || in_.accept("'")
                                 ? "; this belongs inside a stage { }"
                                 : suggestion(word.spelling, keywords);
    source_.refuse(word.place, fmt::format("\"{}\" starts no statement{}", word.spelling,
                                           hint.empty() ? "; a comment starts with #" : hint));
  }

  void complete(Statement& statement) {
    if (statement.kind == Kind::stage) return stage(statement);
    if (statement.kind == Kind::grid) return grid(statement);
    if (statement.kind == Kind::require) return require(statement);
    if (statement.kind == Kind::stop) return stop(statement);
    const bool may_be_family = statement.kind == Kind::field || statement.kind == Kind::inject;
    statement.target = may_be_family ? in_.target() : in_.name();
    if (statement.kind == Kind::boundary) return rules(statement);
    if (statement.kind == Kind::frames || statement.kind == Kind::series)
      statement.is_backwards = in_.accept("backwards") || in_.accept("backward");
    if (statement.kind >= Kind::input && statement.kind <= Kind::points) return;

    if (statement.kind == Kind::inject) position(statement);
    in_.expect(statement.kind == Kind::inject ? "+=" : "=");
    if (statement.kind == Kind::table) {
      in_.expect("[");
      in_.entries(statement);
    } else {
      statement.value = in_.expression();
    }
    if (statement.kind == Kind::record)
      in_.peek().is("at") ? position(statement) : region(statement);
  }

  void stop(Statement& statement) {
    in_.expect("when");
    statement.value = in_.expression();
    region(statement);
  }

  void region(Statement& statement) {
    if (!in_.accept("over")) return;
    in_.expect("[");
    statement.list = in_.list("]");
  }

  void require(Statement& statement) {
    statement.value = in_.expression();
    if (!in_.accept(",")) return;
    if (in_.peek().kind != Token::Kind::text) in_.refuse("a message in straight double quotes");
    statement.text = in_.take().spelling;
  }

  void grid(Statement& statement) {
    if (in_.accept("like")) {
      statement.target = in_.name();
    } else {
      do {
        statement.list.push_back(in_.expression());
      } while (in_.accept(","));
    }
    for (const std::string_view type : {"f32", "f64"}) {
      if (statement.text.empty() && in_.accept(type)) statement.text = type;
    }
    if (statement.text.empty()) in_.refuse("f32 or f64");
  }

  void rules(Statement& statement) {
    const auto rule = [this] {
      Expr expr = in_.name();
      if (in_.accept("(")) expr.parts = in_.list(")");
      return expr;
    };
    do {
      const Expr low = rule();
      statement.list.push_back(low);
      statement.list.push_back(in_.accept("/") ? rule() : low);
    } while (in_.accept(","));
  }

  void position(Statement& statement) {
    in_.expect("at");
    statement.has_position = true;
    if (in_.accept("(")) {
      statement.list = in_.list(")");
    } else {
      statement.points = in_.name();
    }
  }

  void stage(Statement& statement) {
    if (in_.accept("[")) statement.list = in_.list("]");
    skip_lines();
    in_.expect("{");
    while (skip_lines(), !in_.accept("}")) {
      if (in_.peek().kind != Token::Kind::name) in_.refuse("let, a field's name, or }");
      const Place place = in_.peek().place;
      const Kind kind = in_.accept("let") ? Kind::let : Kind::assignment;
      do {
        Statement& line = statement.body.emplace_back(Statement{kind, place, in_.target()});
        if (kind == Kind::assignment && !in_.accept("'")) {
          in_.refuse("' after a field that gets a new value, or let before a local name");
        }
        in_.expect("=");
        line.value = in_.expression();
      } while (in_.accept(","));
      if (in_.peek().spelling != "}") require_end();
    }
  }

  const SourceText& source_;
  ExpressionParser in_;
};

}  // namespace

std::vector<Statement> parse_statements(const SourceText& source) {
  return StatementParser(source).file();
}

}  // namespace outcore::stencil
