/// What Amazon Braket adds to OpenQASM beside gates: pragmas, and feed-forward by numbered keys.
#pragma once

#include <map>

#include "workloads/quantum/qasm/declarations.h"

namespace outcore::quantum::qasm {

class Braket {
 public:
  Braket(Lexer& lexer, const Scope& scope, Builder& builder, Declarations& declarations)
      : lexer_(lexer), scope_(scope), builder_(builder), declarations_(declarations) {}

  /// Each reads what follows its keyword. A pragma that is not known is refused, since it may
  /// change the result.
  void read_pragma(Place place);
  void read_measure_ff();
  void read_cc_prx();

 private:
  void read_result();
  void read_observable(bool is_expectation);
  void read_unitary();
  Complex read_entry();
  std::uint32_t read_qubit();

  Lexer& lexer_;
  const Scope& scope_;
  Builder& builder_;
  Declarations& declarations_;
  std::map<std::int64_t, std::uint32_t> bit_of_key_;
};

}  // namespace outcore::quantum::qasm
