/// Angles, indices and the other arithmetic, all in double precision.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "workloads/quantum/qasm/formula.h"
#include "workloads/quantum/qasm/lexer.h"
#include "workloads/quantum/qasm/scope.h"

namespace outcore::quantum::qasm {

/// Appends one expression.
void read_expression(Lexer& lexer, const Scope& scope, Formula& formula);

/// The finite value of an expression that depends on no parameter.
double read_number(Lexer& lexer, const Scope& scope);
/// The same, where it must be whole.
std::int64_t read_integer(Lexer& lexer, const Scope& scope);
/// `[N]`, with N from 0 to the limit of bits.
std::uint32_t read_size(Lexer& lexer, const Scope& scope);
/// Why a parameter of the circuit cannot stand anywhere else.
inline constexpr std::string_view only_in_angles =
    "an input that has several values or a gradient can stand only in a gate's angles";
/// The value of `pi` and the like.
std::optional<double> constant_named(const Token& name);
/// `name` or `name[index]`, among the scope's `qubits` or its `bits`.
Range read_range(Lexer& lexer, const Scope& scope, const Names<Range>& registers);

}  // namespace outcore::quantum::qasm
