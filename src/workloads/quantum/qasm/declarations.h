/// The statements that fill the scope: registers, variables, inputs and constants.
#pragma once

#include <cmath>

#include "outcore/error.h"
#include "workloads/quantum/parameters.h"
#include "workloads/quantum/qasm/builder.h"
#include "workloads/quantum/qasm/condition_parser.h"

namespace outcore::quantum::qasm {

class Declarations {
 public:
  Declarations(Scope& scope, Builder& builder, const Settings& settings,
               const Variations& variations)
      : scope_(scope), builder_(builder), settings_(settings), variations_(variations) {
    builder_.hold(bytes_per_name * variations.parameters.size());
    for (const std::string& name : variations.parameters) columns_.emplace(name, columns_.size());
  }

  std::uint32_t qubits() const { return qubits_; }

  /// Reads `qubit[N] q`, `bit c`, `qreg q[N]` and the like. BQSKit repeats a `creg` above the first
  /// gate.
  Range read_register(Lexer& lexer) {
    const Token type = lexer.take();
    const bool is_quantum = type.is("qreg") || type.is("qubit");
    std::uint32_t& total = is_quantum ? qubits_ : bits_;
    Range range{.first = total + (is_quantum ? 0 : builder_.first_register_bit())};
    const auto accept_size = [&] {
      if (lexer.peek().is("["))
        range = {range.first, read_size(lexer, scope_), true, Type::Kind::natural};
    };
    accept_size();
    const Token name = lexer.name("a name");
    if (!range.is_array) accept_size();
    if (const auto same = scope_.bits.find(name.spelling);
        type.is("creg") && same != scope_.bits.end() && same->second.size == range.size &&
        builder_.done().instructions == 0) {
      return same->second;
    }
    claim(lexer, name);
    if (is_quantum && has_physical_qubits_) lexer.refuse(type.place, mixed);
    total += range.size;
    if (total > most_bits) {
      lexer.refuse(name.place, fmt::format("a circuit has at most {} {}", most_bits,
                                           is_quantum ? "qubits" : "classical bits"));
    }
    (is_quantum ? scope_.qubits : scope_.bits).emplace(name.spelling, range);
    if (!is_quantum) builder_.add_register(range.size);
    return range;
  }

  /// Reads `uint[8] n` and the like. The variable starts as 0, and lasts until its block ends.
  Range read_variable(Lexer& lexer) {
    const Place place = lexer.peek().place;
    const Type type = read_type(lexer, scope_);
    if (type.kind == Type::Kind::real && type.width != 64) {
      lexer.refuse(place, "a float variable has 64 bits");
    }
    const Token name = lexer.name("a name");
    require_new(lexer, name);
    // A loop declares its variables again in each turn.
    if (variables_.size() == most_variables_) {
      builder_.hold(2 * bytes_per_name);
      ++most_variables_;
    }
    const bool is_whole = type.kind == Type::Kind::natural || type.kind == Type::Kind::integer;
    const Range range{allocate(type.width), type.width, is_whole, type.kind};
    scope_.bits.emplace(name.spelling, range);
    variables_.push_back(name.spelling);
    if (type.kind != Type::Kind::time) builder_.add_assignment(ConditionParser::clearing(range));
    return range;
  }

  /// Takes classical bits that are not part of a shot's outcome.
  std::uint32_t allocate(std::uint32_t bits) {
    if (variable_bits_ + bits > most_bits) {
      builder_.refuse(fmt::format("variables have at most {} bits in all", most_bits));
    }
    builder_.cover_variables(variable_bits_ + bits);
    return std::exchange(variable_bits_, variable_bits_ + bits);
  }

  /// Runs `read_block`, and then forgets the variables that it declared.
  template <class ReadBlock>
  void in_block(const ReadBlock& read_block) {
    const std::size_t outer = variables_.size();
    read_block();
    for (; variables_.size() > outer; variables_.pop_back()) {
      const Range range = scope_.bits.extract(variables_.back()).mapped();
      if (range.first + range.size == variable_bits_) variable_bits_ = range.first;
    }
  }

  /// Reads a register, one of its qubits, or a physical qubit, which its use declares.
  Range read_qubits(Lexer& lexer) {
    if (lexer.peek().kind != Token::Kind::physical_qubit) {
      return read_range(lexer, scope_, scope_.qubits);
    }
    const Token token = lexer.take();
    if (!scope_.qubits.empty()) lexer.refuse(token.place, mixed);
    if (token.number != std::floor(token.number) || token.number >= most_bits) {
      lexer.refuse(token.place, fmt::format("physical qubits go from $0 to ${}", most_bits - 1));
    }
    const auto qubit = static_cast<std::uint32_t>(token.number);
    has_physical_qubits_ = true;
    qubits_ = std::max(qubits_, qubit + 1);
    return {.first = qubit};
  }

  /// Reads what follows `const`.
  void read_constant(Lexer& lexer) {
    const bool is_angle = lexer.peek().is("angle");
    const Type type = read_type(lexer, scope_);
    const Token name = lexer.name("a name");
    claim(lexer, name);
    lexer.expect("=");
    scope_.values.emplace(name.spelling, read_value(lexer, scope_, type, is_angle));
    lexer.expect(";");
  }

  /// Reads what follows `input`.
  void read_input(Lexer& lexer) {
    const bool is_angle = lexer.peek().is("angle");
    const Type type = read_type(lexer, scope_);
    const Token name = lexer.name("a name");
    claim(lexer, name);
    lexer.expect(";");
    builder_.hold(bytes_per_name);
    inputs_.emplace(name.spelling, true);
    const auto column = columns_.find(name.spelling);
    if (column != columns_.end() && type.kind != Type::Kind::real) {
      lexer.refuse(name.place,
                   "only a \"float\" or an \"angle\" can have several values; give this input one "
                   "with --set");
    }
    if (type.kind == Type::Kind::time) {
      scope_.bits.emplace(name.spelling, Range{.size = 0, .kind = type.kind});
      return;
    }
    const auto setting = std::find_if(settings_.rbegin(), settings_.rend(),
                                      [&](const auto& s) { return s.first == name.spelling; });
    const auto add_parameter = [&](std::uint32_t number, double value) {
      const auto width = static_cast<int>(std::min(type.width, 64U));
      builder_.set_parameter(number, {std::string(name.spelling), value,
                                      is_angle ? std::optional(width) : std::nullopt});
      scope_.values[name.spelling] = {0, type, number};
    };
    if (column != columns_.end()) {
      if (setting != settings_.rend())
        lexer.refuse(name.place, "this input has values from both --parameters and --set");
      return add_parameter(column->second, 0);
    }
    if (setting == settings_.rend()) {
      lexer.refuse(
          name.place,
          fmt::format("the input \"{0}\" has no value: give --set {0}=VALUE{1}", name.spelling,
                      columns_.empty() ? "" : ", or a column of --parameters"));
    }
    const SourceText text{"--set " + setting->first, setting->second};
    Lexer digits(text);
    scope_.values.emplace(name.spelling, read_value(digits, {}, type, is_angle));
    if (digits.peek().kind != Token::Kind::file_end) digits.expected("the end of the value");
    if (variations_.varies_settings && type.kind == Type::Kind::real)
      add_parameter(varied_settings_++, scope_.values[name.spelling].number);
  }

  /// Refuses a setting or a parameter that no input took.
  void check_settings(const SourceText& source) const {
    const auto check = [&](std::string_view given, const std::string& name) {
      if (inputs_.contains(name)) return;
      throw Error(ErrorKind::bad_input, fmt::format("{}: {} has no input \"{}\"{}", given,
                                                    source.name, name, nearest(name, inputs_)));
    };
    for (const auto& [name, value] : settings_) check("--set " + name, name);
    for (const std::string& name : variations_.parameters) check("--parameters", name);
  }

 private:
  static constexpr std::string_view mixed = "physical qubits and declared ones cannot be mixed";

  /// Refuses a value that the type cannot hold. An angle is rounded to its width.
  static Value read_value(Lexer& lexer, const Scope& scope, Type type, bool is_angle) {
    const Place place = lexer.peek().place;
    const int width = static_cast<int>(std::min(type.width, 64U));
    if (type.kind == Type::Kind::time) lexer.refuse(place, "a constant duration is not supported");
    if (type.kind == Type::Kind::real) {
      const double value = read_number(lexer, scope);
      if (!is_angle) return {value, type};
      const std::optional<double> angle = as_angle(value, width);
      if (!angle) lexer.refuse(place, out_of_a_turn);
      return {*angle, type};
    }
    if (lexer.peek().is("true") || lexer.peek().is("false")) {
      return {lexer.take().is("true") ? 1.0 : 0.0, type};
    }
    const auto value = static_cast<double>(read_integer(lexer, scope));
    const double least = type.kind == Type::Kind::integer ? -std::ldexp(1, width - 1) : 0;
    if (value < least || value >= least + std::ldexp(1, width)) {
      lexer.refuse(place,
                   least == 0 && value < 0
                       ? "a uint cannot be negative"
                       : fmt::format("{} does not fit in the {} bits of its type", value, width));
    }
    return {value, type};
  }

  void require_new(const Lexer& lexer, const Token& name) const {
    if (scope_.qubits.contains(name.spelling) || scope_.bits.contains(name.spelling) ||
        scope_.values.contains(name.spelling)) {
      lexer.refuse(name.place, fmt::format("\"{}\" is already declared", name.spelling));
    }
  }

  void claim(const Lexer& lexer, const Token& name) {
    require_new(lexer, name);
    builder_.hold(bytes_per_name);
  }

  Scope& scope_;
  Builder& builder_;
  const Settings& settings_;
  const Variations& variations_;
  Names<std::uint32_t> columns_;
  std::uint32_t varied_settings_ = 0;
  std::uint32_t qubits_ = 0;
  std::uint32_t bits_ = 0;
  bool has_physical_qubits_ = false;
  Names<bool> inputs_;
  std::vector<std::string_view> variables_;  ///< Those in scope, the innermost last.
  std::size_t most_variables_ = 0;
  std::uint32_t variable_bits_ = 0;
};

}  // namespace outcore::quantum::qasm
