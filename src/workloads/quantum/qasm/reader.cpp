#include "workloads/quantum/qasm/reader.h"

#include <optional>

#include "support/text.h"
#include "workloads/quantum/noise/model.h"
#include "workloads/quantum/qasm/braket.h"
#include "workloads/quantum/qasm/control_flow.h"
#include "workloads/quantum/qasm/declarations.h"
#include "workloads/quantum/qasm/expander.h"
#include "workloads/quantum/qasm/includes.h"

namespace outcore::quantum {
namespace qasm {
namespace {

/// Reads a file once, and runs each statement as it is read.
class Reading final : Statements {
 public:
  Reading(Builder& builder, Includes& includes, const Settings& settings,
          const Variations& variations, const SourceText& source)
      : builder_(builder),
        includes_(includes),
        main_file_(source),
        noise_(variations.noise),
        lexer_(source),
        declarations_(scope_, builder, settings, variations),
        gates_([&builder](std::uint64_t bytes) { builder.hold(bytes); }),
        expander_(builder),
        flow_(*this, lexer_, scope_, builder, expander_),
        braket_(lexer_, scope_, builder, declarations_) {}

  /// Returns the number of qubits.
  std::uint32_t run() {
    file(0);
    declarations_.check_settings(main_file_);
    return declarations_.qubits();
  }

 private:
  void file(int depth) {
    if (lexer_.accept("openqasm")) {
      const double version = std::floor(lexer_.peek().number);
      if (lexer_.peek().kind != Token::Kind::number || (version != 2 && version != 3)) {
        lexer_.expected("version 2 or 3");
      }
      if (depth == 0) scope_.version = static_cast<int>(version);
      lexer_.take();
      lexer_.expect(";");
    }
    while (lexer_.peek().kind != Token::Kind::file_end) {
      if (!declaration(depth)) statement(depth);
    }
  }

  void move_to(Place place) override {
    if (&lexer_.source() == &main_file_) in_main_file_ = place;
    builder_.move_to(lexer_.source(), place, in_main_file_);
  }

  /// A file's own names come before keywords.
  bool at(std::string_view keyword) const override {
    return lexer_.peek().is(keyword) && !gates_.is_defined(lexer_.peek().spelling) &&
           !at_assignment();
  }

  bool accept(std::string_view keyword) { return at(keyword) && lexer_.accept(keyword); }

  bool at_assignment() const {
    const std::string_view name = lexer_.peek().spelling;
    if (!scope_.bits.contains(name) && !scope_.values.contains(name)) return false;
    Lexer ahead = lexer_;
    ahead.take();
    const Token& next = ahead.peek();
    return next.kind == Token::Kind::symbol && !next.is("(") && !next.is("@") && !next.is(";") &&
           !next.is("{");
  }

  bool at_variable() const {
    constexpr std::string_view types[] = {"bit",   "bool",     "int",    "uint",
                                          "float", "duration", "stretch"};
    return std::any_of(std::begin(types), std::end(types), [&](auto type) { return at(type); });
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
    } else if (accept("const")) {
      declarations_.read_constant(lexer_);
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
    if (as_word.is("hqslib1.inc") || as_word.is("hqslib1_dev.inc")) {
      scope_.has_hqslib = true;
      return;
    }
    const Lexer outer = std::exchange(lexer_, Lexer(includes_.enter(lexer_, name)));
    file(depth + 1);
    includes_.leave();
    lexer_ = outer;
  }

  void body(int depth) override {
    declarations_.in_block([&] { statement(depth); });
  }

  void block(Place place, int depth) {
    while (!lexer_.accept("}")) {
      if (lexer_.peek().kind == Token::Kind::file_end) lexer_.refuse(place, "this { is not closed");
      statement(depth + 1);
    }
  }

  void statement(int depth) {
    lexer_.check_depth(depth);
    const Place place = lexer_.peek().place;
    move_to(place);
    if (lexer_.accept("{")) {
      declarations_.in_block([&] { block(place, depth); });
    } else if (lexer_.accept("#pragma") || accept("pragma")) {
      braket_.read_pragma(place);
    } else if (accept("measure_ff")) {
      braket_.read_measure_ff();
    } else if (accept("cc_prx")) {
      braket_.read_cc_prx();
    } else if (at_variable()) {
      const Range variable = declarations_.read_variable(lexer_);
      if (!lexer_.accept(";")) assignment(variable);
    } else if (accept("measure")) {
      const Range qubits = declarations_.read_qubits(lexer_);
      lexer_.expect("->");
      measure(qubits, read_range(lexer_, scope_, scope_.bits));
    } else if (accept("reset")) {
      const Range qubits = declarations_.read_qubits(lexer_);
      lexer_.expect(";");
      for (std::uint32_t n = 0; n < qubits.size; ++n) {
        builder_.add(Instruction::Kind::reset, std::array{qubits.first + n});
        add_noise("reset", std::array{qubits.first + n});
      }
    } else if (at_assignment()) {
      if (scope_.values.contains(lexer_.peek().spelling)) {
        lexer_.refuse(place, "an input, a constant or a loop's variable cannot be assigned to");
      }
      if (!ConditionParser::has_varying_index(lexer_, scope_)) {
        return assignment(read_range(lexer_, scope_, scope_.bits));
      }
      builder_.add_assignment(ConditionParser::read_bit_assignment(lexer_, scope_));
      lexer_.expect(";");
    } else if (!lexer_.accept(";") && !flow_.read(place, depth)) {
      call(place);
    }
  }

  void assignment(Range bits) {
    Lexer ahead = lexer_;
    if (ahead.accept("=") && ahead.accept("measure")) {
      lexer_ = ahead;
      return measure(declarations_.read_qubits(lexer_), bits);
    }
    if (bits.kind == Type::Kind::time) {
      // Only delays and boxes read a duration, and those do nothing.
      lexer_.expect("=");
      while (!lexer_.peek().is(";") && !lexer_.at_line_end()) lexer_.take();
    } else {
      builder_.add_assignment(ConditionParser::read_assignment(lexer_, scope_, bits));
    }
    lexer_.expect(";");
  }

  void measure(Range qubits, Range bits) {
    lexer_.expect(";");
    if (bits.kind >= Type::Kind::real) builder_.refuse("only bits can hold a measurement");
    if (qubits.size != bits.size) {
      builder_.refuse(fmt::format("the sizes differ: {} to measure, and {} to hold the result",
                                  qubits.size, bits.size));
    }
    for (std::uint32_t n = 0; n < qubits.size; ++n) {
      add_noise("measure", std::array{qubits.first + n});
      builder_.add(Instruction::Kind::measure, std::array{qubits.first + n}, {}, bits.first + n);
    }
  }

  void add_noise(std::string_view operation, std::span<const std::uint32_t> qubits) {
    if (noise_ == nullptr) return;
    for (const std::uint32_t channel : noise_->channels_for(operation, qubits)) {
      const std::uint32_t width = noise_->channel(channel).qubits;
      if (width > qubits.size()) {
        builder_.refuse(
            fmt::format("the noise model's error for \"{}\" acts on {} qubits, and this has {}",
                        operation, width, qubits.size()));
      }
      builder_.add(Instruction::Kind::noise, qubits.first(width), {}, channel);
    }
  }

  /// OpenQASM 2 has no `gphase`. PennyLane writes one there for exp(-it), where version 3 means
  /// exp(it). It follows the angle with a blank, and with any number of qubits.
  bool is_pennylanes_phase() const {
    return scope_.version == 2 && call_.gate != nullptr && call_.gate->built_in != nullptr &&
           call_.gate->name == "gphase" && call_.negated.empty() && call_.exponents == 0 &&
           (!lexer_.peek().is(";") || lexer_.gap() == " ");
  }

  void call(Place place) {
    const Token first = lexer_.peek();
    gates_.read_call(lexer_, scope_, call_);
    const bool has_modifiers = !call_.negated.empty() || call_.exponents > 0;
    const bool is_idle =
        call_.gate == nullptr ? first.is("delay") : call_.ignores_qubits_after(0) && first.is("id");
    if (is_pennylanes_phase()) call_.formula.push_back({Term::Kind::negate});
    arguments_.clear();
    std::optional<std::uint32_t> width;
    for (bool more = !lexer_.peek().is(";"); more; more = lexer_.accept(",")) {
      const Place where = lexer_.peek().place;
      const Range qubits = declarations_.read_qubits(lexer_);
      for (std::uint32_t n = 0; is_idle && noise_ != nullptr && n < qubits.size; ++n) {
        builder_.spend(1);
        add_noise(lower_case(first.spelling), std::array{qubits.first + n});
      }
      if (call_.gate == nullptr || call_.ignores_qubits_after(arguments_.size())) continue;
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
      if (!has_modifiers && !is_idle) add_noise(call_.gate->name, call_.qubits);
    }
  }

  Builder& builder_;
  Includes& includes_;
  const SourceText& main_file_;
  const NoiseModel* noise_;
  Lexer lexer_;
  Place in_main_file_ = {};
  Scope scope_;
  Declarations declarations_;
  Gates gates_;
  Expander expander_;
  ControlFlow flow_;
  Braket braket_;
  /// Of the statement at hand. They are members so that their storage is used again.
  Call call_;
  std::vector<Range> arguments_;
};

}  // namespace
}  // namespace qasm

Circuit read_qasm(Runtime& runtime, const workload::SourceText& source, const Settings& settings,
                  const Admit& admit, const Variations& variations) {
  qasm::Builder builder(runtime, admit);
  qasm::Includes includes(runtime, builder, source);
  const auto read = [&] {
    return qasm::Reading(builder, includes, settings, variations, source).run();
  };
  const std::uint32_t qubits = read();
  if (builder.start_second_reading()) read();
  return builder.finish(qubits);
}

}  // namespace outcore::quantum
