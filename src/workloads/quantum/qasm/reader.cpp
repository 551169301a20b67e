#include "workloads/quantum/qasm/reader.h"

#include <optional>

#include "workloads/quantum/qasm/condition_parser.h"
#include "workloads/quantum/qasm/declarations.h"
#include "workloads/quantum/qasm/expander.h"
#include "workloads/quantum/qasm/includes.h"

namespace outcore::quantum {
namespace qasm {
namespace {

/// Reads a file once, and runs each statement as it is read.
class Reading {
 public:
  Reading(Builder& builder, Includes& includes, const Settings& settings, const Source& source)
      : builder_(builder),
        includes_(includes),
        main_file_(source),
        lexer_(source),
        declarations_(scope_, builder, settings),
        gates_([&builder](std::uint64_t bytes) { builder.hold(bytes); }),
        expander_(builder) {}

  /// Returns the number of qubits.
  std::uint32_t run() {
    file(0);
    declarations_.check_settings(main_file_);
    return declarations_.qubits();
  }

 private:
  /// A `for` statement, while it runs.
  struct Loop {
    Place place;
    std::string_view variable;
    Lexer body;
    int depth;
  };

  void file(int depth) {
    if (lexer_.accept("openqasm")) {
      const double version = std::floor(lexer_.peek().number);
      if (lexer_.peek().kind != Token::Kind::number || (version != 2 && version != 3)) {
        lexer_.expected("version 2 or 3");
      }
      if (depth == 0) scope_.is_version_3 = version == 3;
      lexer_.take();
      lexer_.expect(";");
    }
    while (lexer_.peek().kind != Token::Kind::file_end) {
      if (!declaration(depth)) statement(depth);
    }
  }

  void move_to(Place place) {
    if (&lexer_.source() == &main_file_) in_main_file_ = place;
    builder_.move_to(lexer_.source(), place, in_main_file_);
  }

  /// A file's own names come before keywords.
  bool at(std::string_view keyword) const {
    return lexer_.peek().is(keyword) && !gates_.is_defined(lexer_.peek().spelling) &&
           !at_assignment();
  }

  bool accept(std::string_view keyword) { return at(keyword) && lexer_.accept(keyword); }

  bool at_assignment() const {
    if (!scope_.bits.contains(lexer_.peek().spelling)) return false;
    Lexer ahead = lexer_;
    ahead.take();
    return ahead.peek().is("[") || ahead.peek().is("=");
  }

  /// Reads a statement of the kinds that stand only outside blocks, if one is next.
  bool declaration(int depth) {
    move_to(lexer_.peek().place);
    if (accept("include")) {
      include(depth);
    } else if (at("gate") || at("opaque")) {
      gates_.define(lexer_, scope_, lexer_.take().is("opaque"));
    } else if (accept("input")) {
      declarations_.read_input(lexer_);
    } else if (at("qreg") || at("qubit")) {
      declarations_.read_register(lexer_);
      lexer_.expect(";");
    } else if (at("creg") || at("bit")) {
      const Range bits = declarations_.read_register(lexer_);
      if (!lexer_.accept(";")) assignment(bits);
    } else {
      return false;
    }
    return true;
  }

  void include(int depth) {
    lexer_.check_depth(depth + 1);
    if (lexer_.peek().kind != Token::Kind::text) lexer_.expected("a file's name in quotes");
    const Token name = lexer_.take();
    lexer_.expect(";");
    const Token as_word{Token::Kind::name, name.place, name.spelling};
    if (as_word.is("qelib1.inc") || as_word.is("stdgates.inc")) return;
    const Lexer outer = std::exchange(lexer_, Lexer(includes_.enter(lexer_, name)));
    file(depth + 1);
    includes_.leave();
    lexer_ = outer;
  }

  void statement(int depth) {
    lexer_.check_depth(depth);
    const Place place = lexer_.peek().place;
    move_to(place);
    if (lexer_.accept("{")) {
      while (!lexer_.accept("}")) {
        if (lexer_.peek().kind == Token::Kind::file_end)
          lexer_.refuse(place, "this { is not closed");
        statement(depth + 1);
      }
    } else if (accept("if")) {
      branch(place, depth);
    } else if (accept("for")) {
      loop(place, depth);
    } else if (accept("measure")) {
      const Range qubits = declarations_.read_qubits(lexer_);
      lexer_.expect("->");
      measure(qubits, read_range(lexer_, scope_, scope_.bits));
    } else if (accept("reset")) {
      const Range qubits = declarations_.read_qubits(lexer_);
      lexer_.expect(";");
      for (std::uint32_t n = 0; n < qubits.size; ++n) {
        builder_.add(Instruction::Kind::reset, std::array{qubits.first + n});
      }
    } else if (at_assignment()) {
      assignment(read_range(lexer_, scope_, scope_.bits));
    } else if (!lexer_.accept(";")) {
      call(place);
    }
  }

  void assignment(Range bits) {
    if (!lexer_.accept("=")) lexer_.expected("\";\", or \"= measure\"");
    if (!lexer_.accept("measure")) {
      lexer_.refuse(lexer_.peek().place, "assignment is not supported, except of \"measure\"");
    }
    measure(declarations_.read_qubits(lexer_), bits);
  }

  void measure(Range qubits, Range bits) {
    lexer_.expect(";");
    if (qubits.size != bits.size) {
      builder_.refuse(fmt::format("the sizes differ: {} to measure, and {} to hold the result",
                                  qubits.size, bits.size));
    }
    for (std::uint32_t n = 0; n < qubits.size; ++n) {
      builder_.add(Instruction::Kind::measure, std::array{qubits.first + n}, {}, bits.first + n);
    }
  }

  void call(Place place) {
    gates_.read_call(lexer_, scope_, call_);
    arguments_.clear();
    std::optional<std::uint32_t> width;
    for (bool more = !lexer_.peek().is(";"); more; more = lexer_.accept(",")) {
      const Place where = lexer_.peek().place;
      const Range qubits = declarations_.read_qubits(lexer_);
      if (call_.gate == nullptr) continue;
      if (qubits.is_array && width.value_or(qubits.size) != qubits.size) {
        lexer_.refuse(where, fmt::format("this register has size {}, and the one before it {}",
                                         qubits.size, width.value_or(0)));
      }
      if (qubits.is_array) width = qubits.size;
      if (arguments_.size() <= most_bits) arguments_.push_back(qubits);
    }
    lexer_.expect(";");
    if (call_.gate == nullptr) return;
    call_.qubits.resize(arguments_.size());
    builder_.borrow(3 * call_.bytes());
    for (std::uint32_t n = 0; n < width.value_or(1); ++n) {
      for (std::size_t k = 0; k < arguments_.size(); ++k) {
        call_.qubits[k] = arguments_[k].first + (arguments_[k].is_array ? n : 0);
      }
      gates_.check_qubits(lexer_.source(), place, call_);
      expander_.expand(call_);
    }
  }

  void branch(Place place, int depth) {
    lexer_.expect("(");
    std::uint32_t jump = builder_.add_jump_unless(ConditionParser::read(lexer_, scope_));
    lexer_.expect(")");
    statement(depth + 1);
    if (accept("else")) {
      move_to(place);
      builder_.land(std::exchange(jump, builder_.add_jump()));
      statement(depth + 1);
    }
    builder_.land(jump);
  }

  void loop(Place place, int depth) {
    Token name = lexer_.name("the loop's variable");
    if (!lexer_.peek().is("in")) {
      if (!name.is("int") && !name.is("uint") && !name.is("float") && !name.is("angle")) {
        lexer_.refuse(name.place,
                      fmt::format("a loop over \"{}\" is not supported", name.spelling));
      }
      if (lexer_.peek().is("[")) read_size(lexer_, scope_);
      name = lexer_.name("the loop's variable");
    }
    lexer_.expect("in");
    if (!lexer_.peek().is("{") && !lexer_.peek().is("[")) lexer_.expected("[a:b] or {a, b}");
    // The values cannot see the loop's own variable, but may see one that it hides.
    Lexer values = lexer_;
    if (values.accept("{")) {
      lexer_.skip_group("{", "}");
      const Loop loop{place, name.spelling, lexer_, depth};
      if (values.peek().is("}")) return skip_body();
      do {
        iterate(loop, read_number(values, scope_));
      } while (values.accept(","));
      values.expect("}");
    } else {
      count(place, name.spelling, depth);
    }
  }

  /// Runs a loop over `[first:last]` or `[first:step:last]`.
  void count(Place place, std::string_view variable, int depth) {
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

    const Loop loop{place, variable, lexer_, depth};
    const std::int64_t final_turn = (last - first) / step;
    const std::uint64_t irregular = varying_ranges_ + expander_.powers_met();
    for (std::int64_t turn = 0; turn <= final_turn; ++turn) {
      const Work before = builder_.done();
      iterate(loop, static_cast<double>(first + turn * step));
      const bool turns_are_alike = irregular == varying_ranges_ + expander_.powers_met();
      builder_.foresee(turns_are_alike ? builder_.since(before) : Work{.steps = steps_per_turn},
                       static_cast<double>(final_turn - turn));
    }
  }

  void iterate(const Loop& loop, double value) {
    const auto [entry, is_new] = scope_.values.try_emplace(loop.variable);
    const double hidden = std::exchange(entry->second, value);
    lexer_ = loop.body;
    statement(loop.depth + 1);
    scope_.values[loop.variable] = hidden;
    if (is_new) scope_.values.erase(loop.variable);
    move_to(loop.place);
    const auto bytes = static_cast<std::uint64_t>(lexer_.peek().place) -
                       static_cast<std::uint64_t>(loop.body.peek().place);
    builder_.spend(steps_per_turn + bytes / 8);
  }

  /// Of a loop that has no turns.
  void skip_body() {
    if (lexer_.peek().is("{") || at("for") || at("if")) return lexer_.skip_group("{", "}");
    while (!lexer_.peek().is(";") && lexer_.peek().kind != Token::Kind::file_end) lexer_.take();
    lexer_.expect(";");
  }

  static constexpr std::uint64_t steps_per_turn = 4;

  Builder& builder_;
  Includes& includes_;
  const Source& main_file_;
  Lexer lexer_;
  Place in_main_file_ = {};
  Scope scope_;
  Declarations declarations_;
  Gates gates_;
  Expander expander_;
  std::uint64_t varying_ranges_ = 0;  ///< How many ranges that were read have a name in them.
  /// Of the statement at hand. They are members so that their storage is used again.
  Call call_;
  std::vector<Range> arguments_;
};

}  // namespace
}  // namespace qasm

Circuit read_qasm(Runtime& runtime, const workload::Source& source, const Settings& settings,
                  const Admit& admit) {
  qasm::Builder builder(runtime, admit);
  qasm::Includes includes(runtime, builder, source);
  qasm::Reading(builder, includes, settings, source).run();
  builder.start_storing();
  return builder.finish(qasm::Reading(builder, includes, settings, source).run());
}

}  // namespace outcore::quantum
