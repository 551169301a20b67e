/// What the names in a file stand for, gates aside.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "workloads/common/program_text.h"

namespace outcore::quantum::qasm {

/// The keys point into the sources.
template <class T>
using Names = std::unordered_map<std::string_view, T>;

/// Bounds what an entry of `Names` takes, beside a value of more than a few words.
inline constexpr std::uint64_t bytes_per_name = 96;

/// `; did you mean "x"?` with the nearest of the names, or nothing.
template <class T>
std::string nearest(std::string_view name, const Names<T>& names) {
  constexpr std::size_t most_compared = 1000;
  constexpr std::size_t longest_compared = 64;
  if (names.size() > most_compared || name.size() > longest_compared) return {};
  std::vector<std::string> known;
  known.reserve(names.size());
  for (const auto& entry : names) known.emplace_back(entry.first);
  return workload::suggestion(name, known);
}

struct Type {
  enum class Kind : std::uint8_t {
    plain,    ///< A whole number from 0 as it is written, which has no width of its own.
    truth,    ///< `bool`, or one bit.
    natural,  ///< `uint`, or a register.
    integer,  ///< `int`.
    real,     ///< `float`.
    time,     ///< `duration` or `stretch`, which has no bits.
  };

  Kind kind = Kind::plain;
  std::uint32_t width = 0;
};

/// Qubits or classical bits in a row.
struct Range {
  std::uint32_t first = 0;
  std::uint32_t size = 1;
  bool is_array = false;                ///< It can be indexed, and a gate is broadcast over it.
  Type::Kind kind = Type::Kind::truth;  ///< What classical bits stand for.
};

/// A number that is known while the file is read, or a parameter of the circuit.
struct Value {
  double number = 0;
  Type type = {};
  std::optional<std::uint32_t> parameter = {};
};

struct Scope {
  int version = 0;  ///< 0 without a version line.
  bool has_hqslib = false;
  Names<Range> qubits;
  Names<Range> bits;    ///< Registers and variables.
  Names<Value> values;  ///< Inputs, constants, and the variables of the loops that are running.
  Names<std::uint32_t> parameters;  ///< Their positions, in the gate that is being defined.
};

}  // namespace outcore::quantum::qasm
