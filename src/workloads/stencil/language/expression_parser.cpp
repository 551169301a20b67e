#include "workloads/stencil/language/expression_parser.h"

#include <fmt/core.h>

#include <utility>

namespace outcore::stencil {
namespace {

using ExprKind = Expr::Kind;

constexpr int most_nesting = 500;
/// The precedence of `<` and its kin.
constexpr int ordering = 4;
constexpr std::string_view may_be_decimal =
    "this may be a decimal comma: write a decimal point, or a blank after it";

struct Binary {
  std::string_view spelling;
  int precedence;
  Op op;
  bool swapped = false;
};

constexpr Binary binaries[] = {{"||", 1, Op::either},    {"&&", 2, Op::both},
                               {"==", 3, Op::equal},     {"!=", 3, Op::unequal},
                               {"<", 4, Op::less},       {"<=", 4, Op::less_equal},
                               {">", 4, Op::less, true}, {">=", 4, Op::less_equal, true},
                               {"+", 5, Op::add},        {"-", 5, Op::subtract},
                               {"*", 6, Op::multiply},   {"/", 6, Op::divide},
                               {"%", 6, Op::remainder}};

template <class... Parts>
std::vector<Expr> moved(Parts... parts) {
  std::vector<Expr> all;
  (all.push_back(std::move(parts)), ...);
  return all;
}

}  // namespace

template <class... Operands>
Expr ExpressionParser::operation(Op op, Place place, Operands... operands) const {
  Expr expr = join(ExprKind::operation, place, moved(std::move(operands)...));
  expr.op = op;
  return expr;
}

Expr ExpressionParser::expression() {
  Expr condition = binary(1);
  const Place place = peek().place;
  if (!accept("?")) return condition;
  require_shallow(++depth_, place);
  Expr chosen = expression();
  expect(":");
  Expr other = expression();
  --depth_;
  return operation(Op::select, place, std::move(condition), std::move(chosen), std::move(other));
}

Expr ExpressionParser::binary(int least_precedence) {
  Expr left = unary();
  for (int last = 0;;) {
    const Binary* found = std::find_if(std::begin(binaries), std::end(binaries),
                                       [this](const Binary& b) { return is_next(b.spelling); });
    if (found == std::end(binaries) || found->precedence < least_precedence) return left;
    const Place place = take().place;
    if (std::exchange(last, found->precedence) == ordering && last == ordering) {
      source_.refuse(place, "comparisons do not chain: write a < b && b < c");
    }
    Expr right = binary(found->precedence + 1);
    if (found->swapped) std::swap(left, right);
    left = operation(found->op, place, std::move(left), std::move(right));
  }
}

Expr ExpressionParser::unary() {
  const Place place = peek().place;
  require_shallow(++depth_, place);
  Expr expr;
  if (accept("-")) {
    expr = operation(Op::negate, place, unary());
  } else if (accept("!")) {
    expr = operation(Op::equal, place, unary(), Expr{ExprKind::number, place});
  } else if (accept("+")) {
    expr = unary();
  } else {
    expr = primary();
    if (accept("^")) expr = operation(Op::power, place, std::move(expr), unary());
  }
  --depth_;
  return expr;
}

Expr ExpressionParser::primary() {
  const Token first = peek();
  if (first.kind == Token::Kind::number) {
    return {.kind = ExprKind::number, .place = first.place, .number = take().number};
  }
  if (accept("(")) {
    ++open_brackets_;
    Expr inner = expression();
    expect(")");
    --open_brackets_;
    return inner;
  }
  if (first.kind != Token::Kind::name) refuse("a number, a name or (");
  Expr expr = target();
  if (expr.kind == ExprKind::name && accept("(")) {
    const std::string function = lower_case(first.spelling);
    const bool takes_any_count = function == "min" || function == "max";
    expr = join(ExprKind::call, first.place, list(")", takes_any_count), first.spelling);
  }
  if (!accept("[")) return expr;
  std::vector<Expr> parts = list("]");
  parts.insert(parts.begin(), std::move(expr));
  return join(ExprKind::offset, first.place, std::move(parts));
}

Expr ExpressionParser::name() {
  if (peek().kind != Token::Kind::name) refuse("a name");
  const Token token = take();
  return {ExprKind::name, token.place, token.spelling};
}

Expr ExpressionParser::target() {
  Expr expr = name();
  if (!accept("{")) return expr;
  expr = join(ExprKind::member, expr.place, list("}"), expr.name);
  if (expr.parts.size() != 1) source_.refuse(expr.place, "a family has one subscript");
  return expr;
}

std::vector<Expr> ExpressionParser::list(std::string_view closer, bool hides_decimal_commas) {
  ++open_brackets_;
  std::vector<Expr> items;
  const Token* doubtful = nullptr;
  while (!accept(closer)) {
    items.push_back(item());
    if (is_next(",") && joins_whole_numbers(next_)) doubtful = &peek();
    if (!accept(",") && !is_next(closer)) refuse(fmt::format("a comma or {}", closer));
  }
  if (hides_decimal_commas && items.size() > 2 && doubtful != nullptr) {
    source_.refuse(doubtful->place, may_be_decimal);
  }
  --open_brackets_;
  return items;
}

/// `[0,5, 0,25]` is refused. `[0,1,0, 1,0,1]` is not, since no number has two decimal commas.
void ExpressionParser::entries(Statement& table) {
  const std::size_t first = next_;
  table.list = list("]");
  bool has_spaced = false;
  bool has_tight_pair = false;
  bool last_is_tight = false;
  for (std::size_t n = first; n + 2 < next_; ++n) {
    if (tokens_[n].spelling != ",") continue;
    const Token& after = tokens_[n + 1];
    const bool is_tight =
        after.kind != Token::Kind::line_end &&
        static_cast<std::size_t>(after.place) == static_cast<std::size_t>(tokens_[n].place) + 1;
    has_spaced = has_spaced || !is_tight;
    has_tight_pair = has_tight_pair || (is_tight && last_is_tight);
    last_is_tight = is_tight;
    if (!table.doubtful_comma && joins_whole_numbers(n)) table.doubtful_comma = tokens_[n].place;
  }
  if (!table.doubtful_comma || !has_spaced) return;
  if (!has_tight_pair) source_.refuse(*table.doubtful_comma, may_be_decimal);
  table.doubtful_comma.reset();
}

Expr ExpressionParser::item() {
  const Place place = peek().place;
  Expr first = is_next(":") ? Expr{} : expression();
  if (first.kind == ExprKind::name && accept("in")) {
    return join(ExprKind::range, place, moved(expression()), first.name);
  }
  if (!accept(":")) return first;
  Expr last = is_next(",") || is_next("]") || is_next(")") || is_next(":") ? Expr{} : expression();
  if (is_next(":")) source_.refuse(peek().place, "a slice cannot have a stride");
  return join(ExprKind::slice, place, moved(std::move(first), std::move(last)));
}

const Token& ExpressionParser::peek() {
  while (open_brackets_ > 0 && tokens_[next_].kind == Token::Kind::line_end) ++next_;
  return tokens_[next_];
}

Token ExpressionParser::take() {
  const Token token = peek();
  if (token.kind != Token::Kind::file_end) ++next_;
  return token;
}

bool ExpressionParser::joins_whole_numbers(std::size_t comma) const {
  const auto is_whole = [](const Token& token) {
    return token.kind == Token::Kind::number && token.spelling.find('.') == std::string_view::npos;
  };
  const Token& after = tokens_[comma + 1];
  return is_whole(tokens_[comma - 1]) && is_whole(after) &&
         static_cast<std::size_t>(after.place) ==
             static_cast<std::size_t>(tokens_[comma].place) + 1;
}

bool ExpressionParser::accept(std::string_view spelling) {
  const bool found = is_next(spelling);
  if (found) take();
  return found;
}

void ExpressionParser::expect(std::string_view spelling) {
  if (!accept(spelling)) refuse(spelling);
}

void ExpressionParser::refuse(std::string_view expected) {
  const Token& token = peek();
  const auto kind_at = [this](std::size_t n) { return tokens_[n].kind; };
  const std::size_t comma = token.spelling == "," ? next_ : next_ - 1;
  const bool decimal_comma = next_ > 1 && tokens_[comma].spelling == "," &&
                             kind_at(comma - 1) == Token::Kind::number &&
                             kind_at(comma + 1) == Token::Kind::number;
  source_.refuse(token.place,
                 fmt::format("expected {}{}", expected,
                             decimal_comma ? "; write a decimal point, not a comma"
                             : token.kind == Token::Kind::line_end ? ", but the line ends"
                             : token.kind == Token::Kind::file_end ? ", but the text ends"
                                                                   : ""));
}

Expr ExpressionParser::join(ExprKind kind, Place place, std::vector<Expr> parts,
                            std::string_view name) const {
  Expr expr{kind, place, name, std::move(parts)};
  for (const Expr& part : expr.parts) expr.height = std::max(expr.height, part.height + 1);
  require_shallow(expr.height, place);
  return expr;
}

void ExpressionParser::require_shallow(int depth, Place place) const {
  if (depth <= most_nesting) return;
  source_.refuse(place, fmt::format("the expression is nested more than {} deep; split it with let",
                                    most_nesting));
}

std::string_view text_of(const SourceText& source, const std::vector<Expr>& list) {
  if (list.empty()) return {};
  const std::string_view all = source.text;
  const auto first = static_cast<std::size_t>(list.front().place);
  const auto last = static_cast<std::size_t>(list.back().place);
  return all.substr(first, all.find_first_not_of("0123456789", last) - first);
}

Expr parse_expression(const SourceText& source) {
  ExpressionParser parser(source);
  Expr expr = parser.expression();
  if (parser.peek().kind != Token::Kind::file_end) parser.refuse("an operator");
  return expr;
}

}  // namespace outcore::stencil
