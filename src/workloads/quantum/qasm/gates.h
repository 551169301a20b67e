/// The gates that a file can name, and how it defines and calls them.
#pragma once

#include <functional>

#include "workloads/quantum/qasm/expression.h"
#include "workloads/quantum/qasm/library.h"

namespace outcore::quantum::qasm {

/// What `most_instructions` and `most_steps` limit.
struct Work {
  std::uint64_t instructions = 0;
  std::uint64_t steps = 0;
};

struct Gate;

/// A gate with its modifiers and angles. Controls commute with powers, so they are kept apart.
struct Call {
  const Gate* gate = nullptr;
  Formula formula;  ///< The exponents as written, with -1 for `inv`, and then the angles.
  std::uint32_t exponents = 0;
  bool has_pow = false;
  std::vector<bool> negated;          ///< For each control that the modifiers add.
  std::vector<std::uint32_t> qubits;  ///< In a definition, positions among its qubits.

  bool operator==(const Call&) const = default;
  /// Whether its gate passes over the qubits after the first `count`, as PennyLane's `gphase` and
  /// `id` do.
  bool ignores_qubits_after(std::size_t count) const;
  std::uint64_t steps() const { return 1 + formula.size() + qubits.size(); }
  /// Bounds what it holds on the heap, and what applying it adds.
  std::uint64_t bytes() const { return 128 + 24 * formula.size() + 24 * qubits.size(); }
};

struct Gate {
  std::string_view name;
  std::uint32_t angles = 0;
  std::uint32_t qubits = 0;
  const LibraryGate* built_in = nullptr;
  bool is_opaque = false;
  int depth = 0;    ///< Of the definitions below it.
  Work least = {};  ///< That expanding it takes. Past a limit, it stops growing.
  std::vector<Call> body = {};
};

class Gates {
 public:
  /// `hold` is told the bytes that definitions add.
  explicit Gates(std::function<void(std::uint64_t)> hold);

  bool is_defined(std::string_view name) const { return defined_.contains(name); }

  /// Reads what follows `gate` or `opaque`. A definition may be repeated, as BQSKit does.
  void define(Lexer& lexer, Scope& scope, bool is_opaque);
  /// Reads a call up to its qubits, over what `call` held. It leaves a barrier or a delay, which
  /// takes any qubits and does nothing, without a gate.
  void read_call(Lexer& lexer, const Scope& scope, Call& call) const;
  /// Refuses a call whose `qubits` are too many, too few or not all different.
  void check_qubits(const SourceText& source, Place place, const Call& call);

 private:
  /// The gates of that name, which differ in their number of angles.
  std::span<const Gate> named(const Lexer& lexer, const Token& name) const;
  [[noreturn]] void refuse_name(const Lexer& lexer, const Token& name) const;
  bool read_modifier(Lexer& lexer, const Scope& scope, const Token& name, Call& call) const;
  Names<std::uint32_t> read_names(Lexer& lexer, std::string_view what);
  void read_body(Lexer& lexer, const Scope& scope, const Names<std::uint32_t>& qubits, Gate& gate);

  std::function<void(std::uint64_t)> hold_;
  std::vector<Gate> library_;
  Names<std::span<const Gate>> built_in_;
  Names<Gate> defined_;
  std::string_view being_defined_;
  std::vector<bool> seen_;  ///< All false between calls of `check_qubits`.
};

}  // namespace outcore::quantum::qasm
