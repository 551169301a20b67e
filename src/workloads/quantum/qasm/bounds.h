/// The limits that docs/qasm.md states.
#pragma once

#include <cstddef>
#include <cstdint>

namespace outcore::quantum::qasm {

/// Qubits, and classical bits.
inline constexpr std::uint32_t most_bits = 1U << 16U;
inline constexpr std::uint64_t most_instructions = 1U << 24U;
/// Bounds the time of reading, also where nothing is emitted. A step is about the work of one
/// operand, one term of an angle, or eight bytes of text read again.
inline constexpr std::uint64_t most_steps = 1U << 28U;
/// Of brackets, of blocks and includes, and of definitions: each costs stack.
inline constexpr int most_depth = 200;
/// In the angles of one gate, or in one condition.
inline constexpr std::size_t most_terms = 1U << 14U;
/// `inv` and `pow` on one gate.
inline constexpr std::size_t most_powers = 64;
inline constexpr std::size_t longest_name = 1024;
/// Enough for any value of the widest register.
inline constexpr std::size_t most_digits = 20000;

}  // namespace outcore::quantum::qasm
