/// The statements that fill the scope: registers and inputs.
#pragma once

#include <cmath>

#include "outcore/error.h"
#include "workloads/quantum/qasm/builder.h"

namespace outcore::quantum::qasm {

class Declarations {
 public:
  Declarations(Scope& scope, Builder& builder, const Settings& settings)
      : scope_(scope), builder_(builder), settings_(settings) {}

  std::uint32_t qubits() const { return qubits_; }

  /// Reads `qubit[N] q`, `bit c`, `qreg q[N]` and the like.
  Range read_register(Lexer& lexer) {
    const Token type = lexer.take();
    const bool is_quantum = type.is("qreg") || type.is("qubit");
    std::uint32_t& total = is_quantum ? qubits_ : bits_;
    Range range{.first = total};
    const auto accept_size = [&] {
      if (lexer.peek().is("[")) range = {total, read_size(lexer, scope_), true};
    };
    accept_size();
    const Token name = new_name(lexer);
    if (!range.is_array) accept_size();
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

  /// Reads what follows `input`.
  void read_input(Lexer& lexer) {
    const Token type = lexer.name("a type");
    const bool is_whole = type.is("int") || type.is("uint");
    if (!is_whole && !type.is("float") && !type.is("angle")) {
      lexer.refuse(type.place,
                   fmt::format("an input of type \"{}\" is not supported", type.spelling));
    }
    if (lexer.peek().is("[")) read_size(lexer, scope_);
    const Token name = new_name(lexer);
    lexer.expect(";");
    const auto setting = std::find_if(settings_.rbegin(), settings_.rend(),
                                      [&](const auto& s) { return s.first == name.spelling; });
    if (setting == settings_.rend()) {
      lexer.refuse(name.place, fmt::format("the input \"{0}\" has no value: give --set {0}=VALUE",
                                           name.spelling));
    }
    const Source text{"--set " + setting->first, setting->second};
    Lexer digits(text);
    const double value =
        is_whole ? static_cast<double>(read_integer(digits, {})) : read_number(digits, {});
    if (digits.peek().kind != Token::Kind::file_end) digits.expected("the end of the value");
    if (type.is("uint") && value < 0) text.refuse({}, "a uint cannot be negative");
    scope_.values.emplace(name.spelling, value);
  }

  /// Refuses a setting that no input took. No loop may be running.
  void check_settings(const Source& source) const {
    for (const auto& [name, value] : settings_) {
      if (scope_.values.contains(name)) continue;
      throw Error(ErrorKind::bad_input, fmt::format("--set {0}: {1} has no input \"{0}\"{2}", name,
                                                    source.name, nearest(name, scope_.values)));
    }
  }

 private:
  static constexpr std::string_view mixed = "physical qubits and declared ones cannot be mixed";

  Token new_name(Lexer& lexer) {
    const Token name = lexer.name("a name");
    if (scope_.qubits.contains(name.spelling) || scope_.bits.contains(name.spelling) ||
        scope_.values.contains(name.spelling)) {
      lexer.refuse(name.place, fmt::format("\"{}\" is already declared", name.spelling));
    }
    builder_.hold(bytes_per_name);
    return name;
  }

  Scope& scope_;
  Builder& builder_;
  const Settings& settings_;
  std::uint32_t qubits_ = 0;
  std::uint32_t bits_ = 0;
  bool has_physical_qubits_ = false;
};

}  // namespace outcore::quantum::qasm
