/// Sets of qubits, and indices of amplitudes, as words. CUDA device code includes it too.
#pragma once

#include <cstdint>

namespace outcore::quantum {

using Mask = std::uint64_t;

constexpr Mask bit(int number) { return Mask{1} << static_cast<unsigned>(number); }
constexpr Mask below(int number) { return bit(number) - 1; }
constexpr Mask lowest_of(Mask set) { return set & (0 - set); }
constexpr bool contains(Mask set, Mask part) { return (part & ~set) == 0; }

constexpr int size_of(Mask set) {
  set -= (set >> 1U) & 0x5555555555555555U;
  set = (set & 0x3333333333333333U) + ((set >> 2U) & 0x3333333333333333U);
  return static_cast<int>((((set + (set >> 4U)) & 0x0f0f0f0f0f0f0f0fU) * 0x0101010101010101U) >>
                          56U);
}
constexpr int first_of(Mask set) { return size_of(lowest_of(set) - 1); }

/// Packs the bits of `word` that `set` marks.
constexpr Mask extract(Mask word, Mask set) {
  Mask packed = 0;
  for (Mask to = 1; set != 0; set &= set - 1, to <<= 1U)
    packed |= (word & lowest_of(set)) != 0 ? to : 0;
  return packed;
}

/// Spreads the low bits of `packed` over `set`.
constexpr Mask deposit(Mask packed, Mask set) {
  Mask word = 0;
  for (; set != 0 && packed != 0; set &= set - 1, packed >>= 1U)
    word |= (packed & 1U) * lowest_of(set);
  return word;
}

/// Counts through the subsets of `set`. After the last comes 0 again.
constexpr Mask next_subset(Mask subset, Mask set) { return (subset - set) & set; }

template <class Visit>
void for_each_subset(Mask set, const Visit& visit) {
  Mask subset = 0;
  do {
    visit(subset);
    subset = next_subset(subset, set);
  } while (subset != 0);
}

template <class Visit>
void for_each_member(Mask set, const Visit& visit) {
  for (; set != 0; set &= set - 1) visit(first_of(set));
}

/// Moves bit `n` of `word` to `places[n]`.
template <class Places>
Mask moved(Mask word, const Places& places) {
  Mask result = 0;
  for_each_member(word, [&](int n) { result |= bit(places[n]); });
  return result;
}

}  // namespace outcore::quantum
