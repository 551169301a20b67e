#pragma once

#include <cstddef>
#include <cstdint>

namespace outcore {

/// The position of any strong id in its table.
template <class Id>
constexpr std::size_t index(Id id) {
  return static_cast<std::size_t>(id);
}

constexpr std::uint64_t kib = 1024;
constexpr std::uint64_t mib = kib * kib;
constexpr std::uint64_t gib = mib * kib;

/// Blocks start and end on multiples of this in every memory, as direct I/O requires.
constexpr std::uint64_t page_bytes = 4 * kib;

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t unit) {
  return (value + unit - 1) / unit * unit;
}
constexpr std::uint64_t round_down(std::uint64_t value, std::uint64_t unit) {
  return value / unit * unit;
}

}  // namespace outcore
