#include "workloads/quantum/qasm/gates.h"

#include <fmt/core.h>

#include "toolkit/text.h"
#include "workloads/quantum/qasm/bounds.h"

namespace outcore::quantum::qasm {
namespace {

/// The keywords of OpenQASM 2. Those that version 3 adds are free as names, for older files.
constexpr std::string_view reserved[] = {"OPENQASM", "include", "qreg",  "creg",    "gate",
                                         "opaque",   "measure", "reset", "barrier", "if"};
constexpr std::string_view other_statements[] = {"for", "else", "qubit", "bit", "input"};
constexpr std::string_view unsupported[] = {
    "while",  "switch", "case",  "default", "def",      "defcal",  "defcalgrammar",
    "cal",    "box",    "let",   "extern",  "pragma",   "break",   "continue",
    "return", "end",    "array", "const",   "output",   "int",     "uint",
    "float",  "angle",  "bool",  "complex", "duration", "stretch", "nop"};

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

bool is_among(std::string_view word, std::span<const std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

}  // namespace

Gates::Gates(std::function<void(std::uint64_t)> hold) : hold_(std::move(hold)), seen_(most_bits) {
  for (const LibraryGate& gate : library()) {
    built_in_[gate.name] = {.name = gate.name,
                            .angles = gate.angles,
                            .qubits = gate.controls + gate.targets,
                            .built_in = &gate,
                            .least = {.instructions = gate.matrix == nullptr ? 0U : 1U}};
  }
}

void Gates::define(Lexer& lexer, Scope& scope, bool is_opaque) {
  const Token name = lexer.name("the gate's name");
  if (is_among(name.spelling, reserved) || is_defined(name.spelling)) {
    lexer.refuse(name.place,
                 fmt::format("\"{}\" is {}", name.spelling,
                             is_defined(name.spelling) ? "already defined" : "a keyword"));
  }
  if (lexer.accept("(") && !lexer.accept(")")) {
    scope.parameters = read_names(lexer, "a parameter's name");
    lexer.expect(")");
  }
  Names<std::uint32_t> qubits;
  if (!lexer.peek().is("{")) qubits = read_names(lexer, "a qubit's name");
  Gate gate{.name = name.spelling,
            .angles = static_cast<std::uint32_t>(scope.parameters.size()),
            .qubits = static_cast<std::uint32_t>(qubits.size()),
            .is_opaque = is_opaque && name.spelling != "delay"};
  if (is_opaque) {
    lexer.expect(";");
  } else {
    being_defined_ = gate.name;
    read_body(lexer, scope, qubits, gate);
    being_defined_ = {};
  }
  if (gate.depth > most_depth) {
    lexer.refuse(name.place, fmt::format("definitions are nested more than {} deep", most_depth));
  }
  scope.parameters = Names<std::uint32_t>();
  hold_(bytes_per_name + sizeof(Gate));
  defined_.emplace(name.spelling, std::move(gate));
}

Names<std::uint32_t> Gates::read_names(Lexer& lexer, std::string_view what) {
  Names<std::uint32_t> names;
  do {
    const Token name = lexer.name(what);
    if (names.size() == most_bits) {
      lexer.refuse(name.place, fmt::format("a list has at most {} names", most_bits));
    }
    hold_(bytes_per_name);
    if (!names.emplace(name.spelling, names.size()).second) {
      lexer.refuse(name.place, fmt::format("\"{}\" is in this list twice", name.spelling));
    }
  } while (lexer.accept(","));
  return names;
}

void Gates::read_body(Lexer& lexer, const Scope& scope, const Names<std::uint32_t>& qubits,
                      Gate& gate) {
  lexer.expect("{");
  for (Call call; !lexer.accept("}");) {
    if (lexer.accept(";")) continue;
    const Place place = lexer.peek().place;
    read_call(lexer, scope, call);
    for (bool more = !lexer.peek().is(";"); more; more = lexer.accept(",")) {
      const Token name = lexer.name("a qubit");
      const auto found = qubits.find(name.spelling);
      if (found == qubits.end()) {
        lexer.refuse(name.place, fmt::format("\"{}\" is not a qubit of \"{}\"{}", name.spelling,
                                             gate.name, nearest(name.spelling, qubits)));
      }
      if (call.qubits.size() <= most_bits) call.qubits.push_back(found->second);
    }
    lexer.expect(";");
    if (call.gate == nullptr) continue;
    check_qubits(lexer.source(), place, call);
    // A vector that grows holds its elements three times over.
    hold_(3 * sizeof(Call) + call.bytes());
    gate.body.push_back(call);
    gate.depth = std::max(gate.depth, call.gate->depth + 1);
    const Work inner = call.has_pow ? Work{} : call.gate->least;
    gate.least = {std::min(gate.least.instructions + inner.instructions, most_instructions + 1),
                  std::min(gate.least.steps + inner.steps + call.steps(), most_steps + 1)};
  }
}

void Gates::read_call(Lexer& lexer, const Scope& scope, Call& call) const {
  call.gate = nullptr;
  call.exponents = 0;
  call.has_pow = false;
  call.formula.clear();
  call.negated.clear();
  call.qubits.clear();
  if (lexer.peek().is("@")) lexer.refuse(lexer.peek().place, "annotations are not supported");
  Token name = lexer.name(being_defined_.empty() ? "a statement" : "a gate or \"}\"");
  if (name.is("barrier") && !is_defined(name.spelling)) return;
  if (name.is("delay") && lexer.peek().is("[")) return lexer.skip_group("[", "]");
  while (read_modifier(lexer, scope, name, call)) name = lexer.name("a gate");
  call.gate = &named(lexer, name);
  std::size_t angles = 0;
  if (lexer.accept("(") && !lexer.accept(")")) {
    for (bool more = true; more; more = lexer.accept(","), ++angles) {
      read_expression(lexer, scope, call.formula);
    }
    lexer.expect(")");
  }
  if (angles != call.gate->angles) {
    lexer.refuse(name.place,
                 fmt::format("\"{}\" takes {}, and has {}{}", name.spelling,
                             counted(call.gate->angles, "parameter"), angles,
                             angles > call.gate->angles ? lexer.comma_hint(name.place) : ""));
  }
}

bool Gates::read_modifier(Lexer& lexer, const Scope& scope, const Token& name, Call& call) const {
  const bool is_control = name.is("ctrl") || name.is("negctrl");
  if (!(is_control || name.is("inv") || name.is("pow")) || is_defined(name.spelling)) return false;
  if (is_control) {
    std::int64_t count = 1;
    if (lexer.accept("(")) {
      count = read_integer(lexer, scope);
      lexer.expect(")");
    }
    if (count < 1 || call.negated.size() + count >= most_bits) {
      lexer.refuse(name.place, fmt::format("modifiers add from 1 to {} controls", most_bits - 1));
    }
    call.negated.insert(call.negated.end(), count, name.is("negctrl"));
  } else if (++call.exponents > most_powers) {
    lexer.refuse(name.place, fmt::format("a gate takes at most {} of inv and pow", most_powers));
  } else if (name.is("inv")) {
    call.formula.push_back({.number = -1});
  } else {
    call.has_pow = true;
    lexer.expect("(");
    read_expression(lexer, scope, call.formula);
    lexer.expect(")");
  }
  lexer.expect("@");
  return true;
}

const Gate& Gates::named(const Lexer& lexer, const Token& name) const {
  const std::string_view spelling = name.spelling;
  if (spelling == being_defined_) {
    lexer.refuse(name.place, fmt::format("\"{}\" is defined through itself", spelling));
  }
  if (const auto found = defined_.find(spelling); found != defined_.end()) return found->second;
  const std::string lower = lower_case(spelling);
  if (const auto found = built_in_.find(lower); found != built_in_.end()) return found->second;
  if (is_among(lower, unsupported)) {
    lexer.refuse(name.place, fmt::format("\"{}\" is not supported", spelling));
  }
  if (is_among(lower, reserved) || is_among(lower, other_statements) || name.is("openqasm")) {
    lexer.refuse(name.place, fmt::format("\"{}\" cannot stand here", spelling));
  }
  if (lexer.peek().is("=") || lexer.peek().is("[")) {
    lexer.refuse(name.place, fmt::format("no classical register is named \"{}\"", spelling));
  }
  const std::string hint = nearest(spelling, defined_);
  lexer.refuse(name.place, fmt::format("unknown gate \"{}\"{}", spelling,
                                       hint.empty() ? nearest(spelling, built_in_) : hint));
}

void Gates::check_qubits(const Source& source, Place place, const Call& call) {
  const std::size_t wanted = call.negated.size() + call.gate->qubits;
  if (call.qubits.size() != wanted) {
    source.refuse(
        place,
        fmt::format("\"{}\" takes {}{}, and has {}", call.gate->name, counted(wanted, "qubit"),
                    call.negated.empty() ? "" : " with these controls", call.qubits.size()));
  }
  for (const std::uint32_t qubit : call.qubits) {
    if (seen_[qubit]) {
      source.refuse(place, fmt::format("\"{}\" is given the same qubit twice", call.gate->name));
    }
    seen_[qubit] = true;
  }
  for (const std::uint32_t qubit : call.qubits) seen_[qubit] = false;
}

}  // namespace outcore::quantum::qasm
