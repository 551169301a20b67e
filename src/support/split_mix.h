#pragma once

#include <cstdint>

namespace outcore {

/// The finaliser of SplitMix64 (Steele, Lea and Flood, OOPSLA 2014).
constexpr std::uint64_t scramble(std::uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9U;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111ebU;
  return x ^ (x >> 31U);
}

/// Its sum over the places of a pattern is zero if that is symmetric, and otherwise almost never.
constexpr std::uint64_t imbalance_of(std::uint64_t row, std::uint64_t col) {
  return scramble(row << 32U | col) - scramble(col << 32U | row);
}

/// A pure function of its arguments: SplitMix64 on a counter.
constexpr std::uint64_t random_bits_at(std::uint64_t stream, std::uint64_t counter) {
  constexpr std::uint64_t increment = 0x9e3779b97f4a7c15U;
  return scramble(scramble(stream + increment) + counter * increment);
}

}  // namespace outcore
