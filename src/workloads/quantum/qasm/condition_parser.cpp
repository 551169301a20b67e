#include "workloads/quantum/qasm/condition_parser.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>

namespace outcore::quantum::qasm {
namespace {

using Domain = Condition::Domain;
using Op = Condition::Operation;
using TypeKind = Type::Kind;

constexpr std::uint32_t word_width = 64;
/// The `count` of a step whose operand has no width yet.
constexpr std::uint32_t unknown_width = ~0U;
constexpr Type truth_type{TypeKind::truth, 1};
constexpr Type integer_type{TypeKind::integer, word_width};
constexpr Type real_type{TypeKind::real, word_width};

struct Operator {
  std::string_view symbol;
  int precedence;
  Op operation;
};
constexpr int ordering = 6;
constexpr Operator operators[] = {{"||", 0, Op::either},          {"&&", 1, Op::both},
                                  {"|", 2, Op::bit_or},           {"^", 3, Op::bit_xor},
                                  {"&", 4, Op::bit_and},          {"==", 5, Op::equal},
                                  {"!=", 5, Op::unequal},         {"<", ordering, Op::less},
                                  {"<=", ordering, Op::at_most},  {">", ordering, Op::greater},
                                  {">=", ordering, Op::at_least}, {"<<", 7, Op::shift_left},
                                  {">>", 7, Op::shift_right},     {"+", 8, Op::add},
                                  {"-", 8, Op::subtract},         {"*", 9, Op::multiply},
                                  {"/", 9, Op::divide},           {"%", 9, Op::remainder}};

const Operator* operator_of(const Token& token) {
  const auto* found = std::find_if(std::begin(operators), std::end(operators),
                                   [&](const Operator& each) { return token.is(each.symbol); });
  return found == std::end(operators) ? nullptr : found;
}

Domain domain_of(Type type) {
  if (type.kind == TypeKind::real) return Domain::real;
  return type.kind == TypeKind::integer ? Domain::integer : Domain::natural;
}

}  // namespace

Type read_type(Lexer& lexer, const Scope& scope) {
  const Token name = lexer.name("a type");
  if (name.is("duration") || name.is("stretch")) return {TypeKind::time, 0};
  if (name.is("bool") || (name.is("bit") && !lexer.peek().is("["))) return truth_type;
  Type type = real_type;
  if (name.is("int")) {
    type = integer_type;
  } else if (name.is("uint") || name.is("bit")) {
    type.kind = TypeKind::natural;
  } else if (!name.is("float") && !name.is("angle")) {
    lexer.refuse(name.place, fmt::format("the type \"{}\" is not supported", name.spelling));
  }
  if (lexer.peek().is("[")) type.width = read_size(lexer, scope);
  if (type.kind == TypeKind::integer && (type.width == 0 || type.width > word_width)) {
    lexer.refuse(name.place, "an int has from 1 to 64 bits");
  }
  return type;
}

Condition ConditionParser::read(Lexer& lexer, const Scope& scope) {
  ConditionParser parser(lexer, scope);
  parser.complete(0);
  return {parser.steps_, parser.words_};
}

Condition ConditionParser::read_case(Lexer& lexer, const Scope& scope, const Lexer& subject) {
  ConditionParser parser(lexer, scope);
  do {
    const Lexer labels = std::exchange(lexer, subject);
    const Operand value = parser.complete(0);
    lexer = labels;
    parser.combine(Op::equal, labels.peek(), value, parser.complete(0));
    if (value.first_step > 0) parser.steps_.push_back({Op::either});
  } while (lexer.accept(",") && !lexer.peek().is("{"));
  return {parser.steps_, parser.words_};
}

Condition ConditionParser::read_assignment(Lexer& lexer, const Scope& scope, Range target) {
  ConditionParser parser(lexer, scope);
  const Token symbol = lexer.peek();
  const Operator* compound = operator_of(symbol);
  if (compound == nullptr || compound->operation >= Op::both) {
    if (!lexer.accept("=")) lexer.expected("\";\" or \"=\"");
    return parser.store(parser.binary(0, 0), target, symbol.place);
  }
  lexer.take();
  lexer.expect("=");
  const Operand before = parser.bits(target, symbol.place);
  return parser.store(parser.combine(compound->operation, symbol, before, parser.binary(0, 0)),
                      target, symbol.place);
}

bool ConditionParser::has_varying_index(Lexer lexer, const Scope& scope) {
  lexer.take();
  if (!lexer.peek().is("[")) return false;
  for (; !lexer.peek().is("]") && lexer.peek().kind != Token::Kind::file_end; lexer.take()) {
    const std::string_view name = lexer.peek().spelling;
    if (scope.bits.contains(name) && !scope.values.contains(name)) return true;
  }
  return false;
}

Condition ConditionParser::read_bit_assignment(Lexer& lexer, const Scope& scope) {
  ConditionParser parser(lexer, scope);
  const Token name = lexer.take();
  const Range target = scope.bits.at(name.spelling);
  if (!target.is_array) {
    lexer.refuse(name.place, fmt::format("\"{}\" is not an array", name.spelling));
  }
  parser.bits(target, name.place);
  parser.read_index(0);
  lexer.expect("=");
  if (lexer.peek().is("measure")) {
    lexer.refuse(name.place, "the index of a measured bit cannot depend on bits or variables");
  }
  parser.complete(0);
  parser.steps_.push_back({Op::replace_bit, 0, target.size});
  parser.steps_.push_back({Op::store, target.first, target.size});
  return {parser.steps_, parser.words_};
}

Condition ConditionParser::clearing(Range target) {
  return {{{Op::constant}, {Op::store, target.first, target.size}}, {}};
}

ConditionParser::Operand ConditionParser::binary(int least_precedence, int depth) {
  Operand left = unary(depth);
  for (int last = -1;;) {
    const Operator* found = operator_of(lexer_.peek());
    if (found == nullptr || found->precedence < least_precedence) return left;
    const Token symbol = lexer_.take();
    if (std::exchange(last, found->precedence) == ordering && last == ordering) {
      lexer_.refuse(symbol.place, "comparisons do not chain: write a < b && b < c");
    }
    left = combine(found->operation, symbol, left, binary(found->precedence + 1, depth + 1));
  }
}

ConditionParser::Operand ConditionParser::unary(int depth) {
  lexer_.check_depth(depth);
  const Token token = lexer_.peek();
  if (steps_.size() + words_.size() > most_terms) {
    lexer_.refuse(token.place, fmt::format("a statement has at most {} terms", most_terms));
  }
  if (lexer_.accept("-")) {
    const Operand zero = known({});
    return combine(Op::subtract, token, zero, unary(depth + 1));
  }
  if (lexer_.accept("!")) {
    Operand operand = unary(depth + 1);
    settle_width(operand, {});
    steps_.push_back({Op::is_zero});
    return {truth_type, operand.first_step};
  }
  if (lexer_.accept("~")) {
    Operand operand = unary(depth + 1);
    if (operand.type.kind == TypeKind::real) lexer_.refuse(token.place, "~ takes whole numbers");
    if (operand.type.kind == TypeKind::plain) operand.needs_width = token;
    steps_.push_back({Op::invert, 0, operand.needs_width ? unknown_width : operand.type.width});
    return operand;
  }
  Operand operand = atom(depth);
  if (lexer_.peek().is("[")) {
    settle_width(operand, {});
    if (operand.type.kind == TypeKind::real) lexer_.refuse(token.place, "a float has no bits");
    read_index(depth);
    steps_.push_back(
        {Op::pick_bit, 0, operand.type.kind == TypeKind::plain ? most_bits : operand.type.width});
    operand.type = truth_type;
  }
  if (!lexer_.peek().is("**")) return operand;
  const Token symbol = lexer_.take();
  return combine(Op::power, symbol, operand, unary(depth + 1));
}

ConditionParser::Operand ConditionParser::atom(int depth) {
  const Token token = lexer_.peek();
  if (lexer_.accept("(")) {
    const Operand inner = binary(0, depth + 1);
    lexer_.expect(")");
    return inner;
  }
  if (token.kind == Token::Kind::text) {
    Operand string = whole_number(lexer_.take().spelling, 2, token.place);
    string.type = {TypeKind::natural, static_cast<std::uint32_t>(token.spelling.size())};
    return string;
  }
  if (token.kind == Token::Kind::number) {
    if (lexer_.take().spelling.find_first_of(".eE") == std::string_view::npos) {
      return whole_number(token.spelling, 10, token.place);
    }
    if (std::isnan(token.number)) lexer_.refuse(token.place, "this number is out of range");
    return known({token.number, real_type});
  }
  if (const auto value = scope_.values.find(token.spelling); value != scope_.values.end()) {
    if (value->second.parameter) lexer_.refuse(token.place, only_in_angles);
    lexer_.take();
    return known(value->second);
  }
  if (scope_.bits.contains(token.spelling)) {
    return bits(has_varying_index(lexer_, scope_) ? scope_.bits.at(lexer_.take().spelling)
                                                  : read_range(lexer_, scope_, scope_.bits),
                token.place);
  }
  if (token.is("true") || token.is("false")) {
    return known({lexer_.take().is("true") ? 1.0 : 0.0, truth_type});
  }
  if (constant_named(token)) return known({*constant_named(lexer_.take()), real_type});
  for (const std::string_view type : {"bool", "bit", "uint", "int", "float"}) {
    if (token.is(type)) return cast(depth);
  }
  Lexer ahead = lexer_;
  if (ahead.take().kind == Token::Kind::name && ahead.peek().is("(")) {
    lexer_.refuse(token.place,
                  fmt::format("the function \"{}\" is not supported here", token.spelling));
  }
  return bits(read_range(lexer_, scope_, scope_.bits), token.place);
}

ConditionParser::Operand ConditionParser::cast(int depth) {
  Lexer ahead = lexer_;
  const Place place = ahead.take().place;
  const Type type = read_type(lexer_, scope_);
  lexer_.expect("(");
  const Operand operand = complete(depth + 1);
  lexer_.expect(")");
  const bool is_sized = ahead.peek().is("[");
  const bool is_unsigned = operand.type.kind <= TypeKind::natural;
  if (!is_sized && type.kind == TypeKind::natural && operand.type.kind == TypeKind::natural)
    return operand;
  // The standard makes the highest bit the sign, but its own examples do not.
  if (is_sized && type.kind == TypeKind::integer && is_unsigned &&
      operand.type.width >= type.width) {
    lexer_.refuse(place,
                  "this cast may turn the highest bit into a sign: write uint, or a wider int");
  }
  if (type.kind == TypeKind::real && type.width != word_width) {
    lexer_.refuse(place, "a float here has 64 bits");
  }
  convert(operand.type, type);
  return {type.kind == TypeKind::integer ? integer_type : type, operand.first_step};
}

ConditionParser::Operand ConditionParser::complete(int depth) {
  Operand operand = binary(0, depth);
  settle_width(operand, {});
  return operand;
}

ConditionParser::Operand ConditionParser::bits(Range range, Place place) {
  if (range.kind == TypeKind::time)
    lexer_.refuse(place, "a duration can be read only by a delay or a box");
  Operand operand{{range.kind, range.size}, steps_.size()};
  steps_.push_back({Op::bits, range.first, range.size});
  if (range.kind == TypeKind::integer) {
    if (range.size < word_width) convert({TypeKind::natural, range.size}, operand.type);
    operand.type = integer_type;
  } else if (range.kind == TypeKind::natural && scope_.has_hqslib) {
    // Quantinuum's machines compute in words, and only an assignment cuts the result short.
    operand.type.width = std::max(range.size, word_width);
  }
  return operand;
}

ConditionParser::Operand ConditionParser::whole_number(std::string_view digits, unsigned base,
                                                       Place place) {
  if (digits.size() > most_digits) {
    lexer_.refuse(place, fmt::format("a number here has at most {} digits", most_digits));
  }
  const auto first = static_cast<std::uint32_t>(words_.size());
  for (const char digit : digits) {
    auto carry = static_cast<std::uint64_t>(digit - '0');
    if (carry >= base) lexer_.refuse(place, "a string of bits has only 0 and 1");
    for (std::size_t n = first; n < words_.size(); ++n, carry >>= 32U) {
      carry += std::uint64_t{base} * words_[n];
      words_[n] = static_cast<std::uint32_t>(carry);
    }
    if (carry > 0) words_.push_back(static_cast<std::uint32_t>(carry));
  }
  const std::uint32_t count = static_cast<std::uint32_t>(words_.size()) - first;
  steps_.push_back({Op::constant, first, count});
  const std::uint32_t needed = count == 0 ? 0 : 32 * count - std::countl_zero(words_.back());
  return {{TypeKind::plain, needed}, steps_.size() - 1};
}

ConditionParser::Operand ConditionParser::known(Value value) {
  const bool is_real = value.type.kind == TypeKind::real;
  // Adding 0 turns -0 into 0.
  const auto word = is_real ? std::bit_cast<std::uint64_t>(value.number + 0.0)
                            : static_cast<std::uint64_t>(static_cast<std::int64_t>(value.number));
  steps_.push_back({Op::constant, static_cast<std::uint32_t>(words_.size()), 2});
  words_.push_back(static_cast<std::uint32_t>(word));
  words_.push_back(static_cast<std::uint32_t>(word >> 32U));
  if (!is_real && (value.number < 0 || value.type.kind == TypeKind::integer))
    value.type = integer_type;
  return {value.type, steps_.size() - 1};
}

void ConditionParser::read_index(int depth) {
  lexer_.expect("[");
  const Place place = lexer_.peek().place;
  if (complete(depth + 1).type.kind == TypeKind::real)
    lexer_.refuse(place, "an index must be a whole number");
  lexer_.expect("]");
}

ConditionParser::Operand ConditionParser::combine(Operation operation, const Token& symbol,
                                                  Operand left, Operand right) {
  const bool shifts = operation == Op::shift_left || operation == Op::shift_right;
  const bool is_logical = operation == Op::both || operation == Op::either;
  const bool stays_plain = operation <= Op::bit_xor && left.type.kind == TypeKind::plain &&
                           (shifts || right.type.kind == TypeKind::plain);
  if (shifts || !stays_plain) settle_width(right, shifts || is_logical ? Type{} : left.type);
  if (!stays_plain) settle_width(left, is_logical ? Type{} : right.type);
  Operand result{result_type(operation, symbol, left.type, right.type), left.first_step,
                 left.needs_width ? left.needs_width : right.needs_width};
  if (stays_plain && operation == Op::shift_left) result.needs_width = symbol;
  const Domain domain =
      std::max({domain_of(left.type), domain_of(right.type), domain_of(result.type)});
  steps_.push_back({operation, 0, result.needs_width ? unknown_width : result.type.width, domain,
                    domain_of(left.type), domain_of(right.type)});
  return result;
}

Type ConditionParser::result_type(Operation operation, const Token& symbol, Type left,
                                  Type right) const {
  const auto refuse = [&](std::string_view cause) {
    lexer_.refuse(symbol.place, fmt::format("{} {}", symbol.spelling, cause));
  };
  if (operation >= Op::both) return truth_type;
  const TypeKind kind = std::max(left.kind, right.kind);
  const auto own_width = [&](Type type) {
    return type.kind == TypeKind::plain && kind != TypeKind::plain ? 0 : type.width;
  };
  const Type wider{kind, std::max(own_width(left), own_width(right))};
  if (operation <= Op::bit_xor) {
    if (kind == TypeKind::real) refuse("takes whole numbers");
    if (operation <= Op::shift_right) return left;
    const Type other = left.kind == TypeKind::integer ? right : left;
    if (kind == TypeKind::integer && other.kind != kind && other.width >= word_width) {
      return {TypeKind::natural, other.width};
    }
    return wider;
  }
  if (kind == TypeKind::real) return real_type;
  if (kind == TypeKind::truth)
    refuse("of single bits needs a width: write one as in uint[8](c[0])");
  if (kind == TypeKind::natural && wider.width > word_width)
    refuse("takes numbers of at most 64 bits");
  return kind == TypeKind::natural ? wider : integer_type;
}

void ConditionParser::settle_width(Operand& operand, Type other) {
  if (!operand.needs_width) return;
  if (other.kind == TypeKind::plain || other.kind == TypeKind::real) {
    lexer_.refuse(operand.needs_width->place,
                  fmt::format("{} needs the width of its operand: write a number as in uint[8](1)",
                              operand.needs_width->spelling));
  }
  operand = {other.kind == TypeKind::integer ? integer_type : other, operand.first_step};
  for (Condition::Step& step : std::span(steps_).subspan(operand.first_step)) {
    if (step.count == unknown_width) step.count = operand.type.width;
  }
}

void ConditionParser::convert(Type from, Type to) {
  if (to.kind == TypeKind::truth) {
    steps_.insert(steps_.end(), 2, {Op::is_zero});
  } else {
    steps_.push_back({Op::convert, 0, to.width, domain_of(to), domain_of(from)});
  }
}

Condition ConditionParser::store(Operand value, Range target, Place place) {
  const Type type{target.kind, target.size};
  const bool is_whole = type.kind == TypeKind::natural || type.kind == TypeKind::integer;
  settle_width(value, is_whole ? type : Type{});
  if (is_whole && value.type.kind == TypeKind::real) {
    lexer_.refuse(place, "a float needs a cast to become a whole number");
  }
  const std::uint32_t room = type.width - (type.kind == TypeKind::integer ? 1 : 0);
  if (is_whole && steps_.size() == 1 && steps_[0].operation == Op::constant &&
      value.type.kind == TypeKind::plain && value.type.width > room) {
    lexer_.refuse(place, fmt::format("this number does not fit in {} bits", type.width));
  }
  convert(value.type, type);
  steps_.push_back({Op::store, target.first, target.size});
  return {steps_, words_};
}

}  // namespace outcore::quantum::qasm
