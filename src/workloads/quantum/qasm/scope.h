/// What the names in a file stand for, gates aside.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "toolkit/source.h"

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

/// Qubits or classical bits in a row.
struct Range {
  std::uint32_t first = 0;
  std::uint32_t size = 1;
  bool is_array = false;  ///< It can be indexed, and a gate is broadcast over it.
};

struct Scope {
  bool is_version_3 = false;
  Names<Range> qubits;
  Names<Range> bits;
  Names<double> values;             ///< Inputs, and the variables of the loops that are running.
  Names<std::uint32_t> parameters;  ///< Their positions, in the gate that is being defined.
};

}  // namespace outcore::quantum::qasm
