#pragma once

#include <cstdint>

namespace outcore::workload {

/// A pure function of its arguments: SplitMix64's output function (Steele, Lea and Flood, 2014) on
/// a counter.
inline std::uint64_t random_bits_at(std::uint64_t stream, std::uint64_t counter) {
  const auto mix = [](std::uint64_t x) {
    x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27U)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31U);
  };
  constexpr std::uint64_t increment = 0x9e3779b97f4a7c15U;
  return mix(mix(stream + increment) + counter * increment);
}

}  // namespace outcore::workload
