#include "workloads/quantum/qasm/control_flow.h"

#include <cmath>

#include "workloads/quantum/qasm/condition_parser.h"

namespace outcore::quantum::qasm {
namespace {

constexpr std::uint64_t steps_per_turn = 4;

}  // namespace

bool ControlFlow::read(Place place, int depth) {
  if (accept("if")) {
    read_if(place, depth);
  } else if (accept("for")) {
    read_for({place, depth});
  } else if (accept("while")) {
    read_while({place, depth});
  } else if (accept("switch")) {
    read_switch(place, depth);
  } else if (accept("box")) {
    if (lexer_.peek().is("[")) lexer_.skip_group("[", "]");
    if (!lexer_.peek().is("{")) lexer_.expected("\"{\"");
    statements_.body(depth);
  } else if (statements_.at("break") || statements_.at("continue")) {
    if (innermost_ == nullptr) lexer_.refuse(place, "this stands in no loop");
    Jumps& jumps = lexer_.take().is("break") ? innermost_->breaks : innermost_->continues;
    jumps = builder_.add_jump(jumps);
    lexer_.expect(";");
  } else {
    return false;
  }
  return true;
}

ControlFlow::Jumps ControlFlow::read_test() {
  lexer_.expect("(");
  const Jumps unless = builder_.add_jump_unless(ConditionParser::read(lexer_, scope_));
  lexer_.expect(")");
  return unless;
}

void ControlFlow::read_if(Place place, int depth) {
  Jumps jump = read_test();
  statements_.body(depth + 1);
  if (accept("else")) {
    statements_.move_to(place);
    builder_.land(std::exchange(jump, builder_.add_jump()));
    statements_.body(depth + 1);
  }
  builder_.land(jump);
}

/// Each case computes the subject again. No earlier case has run then, so it has not changed.
void ControlFlow::read_switch(Place place, int depth) {
  lexer_.expect("(");
  const Lexer subject = lexer_;
  ConditionParser::read(lexer_, scope_);
  lexer_.expect(")");
  lexer_.expect("{");
  const auto read_block = [&] {
    if (!lexer_.peek().is("{")) lexer_.expected("\"{\"");
    statements_.body(depth + 1);
    statements_.move_to(place);
  };
  Jumps done = Jumps::none;
  while (lexer_.accept("case")) {
    const Jumps unless =
        builder_.add_jump_unless(ConditionParser::read_case(lexer_, scope_, subject));
    read_block();
    done = builder_.add_jump(done);
    builder_.land(unless);
  }
  if (lexer_.accept("default")) read_block();
  lexer_.expect("}");
  builder_.land(done);
}

void ControlFlow::read_while(Loop loop) {
  const Jumps test = read_test();
  read_turn(loop);
  builder_.add_repeat(test);
  builder_.land(test);
  builder_.land(loop.breaks);
}

void ControlFlow::read_for(Loop loop) {
  Lexer ahead = lexer_;
  ahead.name("the loop's variable");
  Counter counter{};
  if (!ahead.peek().is("in")) counter.type = read_type(lexer_, scope_);
  if (counter.type.kind == Type::Kind::time) {
    lexer_.refuse(loop.place, "a loop over durations is not supported");
  }
  counter.name = lexer_.name("the loop's variable").spelling;
  lexer_.expect("in");
  if (!lexer_.peek().is("{") && !lexer_.peek().is("[")) lexer_.expected("[a:b] or {a, b}");
  // The values cannot see the loop's own variable, but may see one that it hides.
  Lexer values = lexer_;
  if (values.accept("{")) {
    lexer_.skip_group("{", "}");
    const Lexer body = lexer_;
    if (values.peek().is("}")) return skip_body();
    do {
      iterate(loop, body, counter, read_number(values, scope_));
    } while (values.accept(","));
    values.expect("}");
  } else {
    read_range_loop(loop, counter);
  }
  builder_.land(loop.breaks);
}

void ControlFlow::read_range_loop(Loop& loop, Counter counter) {
  Lexer range = lexer_;
  lexer_.expect("[");
  const std::int64_t first = read_integer(lexer_, scope_);
  lexer_.expect(":");
  std::int64_t last = read_integer(lexer_, scope_);
  const std::int64_t step =
      lexer_.accept(":") ? std::exchange(last, read_integer(lexer_, scope_)) : 1;
  if (step == 0) lexer_.refuse(range.peek().place, "the step of this range is 0");
  lexer_.expect("]");
  for (; !range.peek().is("]"); range.take()) {
    if (range.peek().kind == Token::Kind::name) ++varying_ranges_;
  }
  if (step > 0 ? last < first : last > first) return skip_body();

  const Lexer body = lexer_;
  const std::int64_t final_turn = (last - first) / step;
  const std::uint64_t irregular = varying_ranges_ + expander_.powers_met();
  for (std::int64_t turn = 0; turn <= final_turn; ++turn) {
    const Work before = builder_.done();
    iterate(loop, body, counter, static_cast<double>(first + turn * step));
    const bool turns_are_alike = irregular == varying_ranges_ + expander_.powers_met();
    builder_.foresee(turns_are_alike ? builder_.since(before) : Work{.steps = steps_per_turn},
                     static_cast<double>(final_turn - turn));
  }
}

void ControlFlow::iterate(Loop& loop, const Lexer& body, Counter counter, double value) {
  // Qiskit declares `int` whatever the values are.
  if (value != std::floor(value) || std::abs(value) >= 0x1p53)
    counter.type = {Type::Kind::real, 64};
  const auto [entry, is_new] = scope_.values.try_emplace(counter.name);
  const Value hidden = std::exchange(entry->second, {value, counter.type});
  lexer_ = body;
  read_turn(loop);
  scope_.values[counter.name] = hidden;
  if (is_new) scope_.values.erase(counter.name);
  const auto bytes = static_cast<std::uint64_t>(lexer_.peek().place) -
                     static_cast<std::uint64_t>(body.peek().place);
  builder_.spend(steps_per_turn + bytes / 8);
}

void ControlFlow::read_turn(Loop& loop) {
  Loop* outer = std::exchange(innermost_, &loop);
  statements_.body(loop.depth + 1);
  innermost_ = outer;
  builder_.land(std::exchange(loop.continues, Jumps::none));
  statements_.move_to(loop.place);
}

void ControlFlow::skip_body() {
  const auto& reading = statements_;
  if (lexer_.peek().is("{") || lexer_.peek().is("#pragma") || reading.at("pragma") ||
      reading.at("for") || reading.at("if") || reading.at("while") || reading.at("switch") ||
      reading.at("box")) {
    return lexer_.skip_group("{", "}");
  }
  while (!lexer_.peek().is(";") && lexer_.peek().kind != Token::Kind::file_end) lexer_.take();
  lexer_.expect(";");
}

}  // namespace outcore::quantum::qasm
