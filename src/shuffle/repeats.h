/// Merges the records that share a key, whose other words are values.
#pragma once

#include <bit>
#include <cmath>

#include "shuffle/chains.h"

namespace outcore {

enum class Repeats : std::uint8_t { sum, least };

/// The one value for those that `each(visit)` yields. Their order is an accident of the threads and
/// the budget, so a sum is taken in 128-bit fixed point, where order does not matter.
template <class Each>
double merge_values(Repeats repeats, const Each& each) {
  double least = HUGE_VAL;
  double largest = 0;
  each([&](double value) {
    least = std::min(least, value + 0.0);
    largest = std::max(largest, std::abs(value));
  });
  if (repeats == Repeats::least || largest == 0) return least;
  // That leaves room for 2^36 terms.
  const int shift = 90 - std::ilogb(largest);
  __extension__ using Wide = __int128;
  Wide sum = 0;
  each([&](double value) { sum += static_cast<Wide>(std::scalbn(value, shift)); });
  return std::scalbn(static_cast<double>(sum), -shift);
}

/// `each(visit)` yields spans of records with this key.
template <std::size_t Words, class Each>
WordRecord<Words> merge_records(std::uint64_t key, Repeats repeats, const Each& each) {
  WordRecord<Words> merged{key};
  for (std::size_t word = 1; word < Words; ++word) {
    merged[word] = std::bit_cast<std::uint64_t>(merge_values(repeats, [&](const auto& visit) {
      each([&](std::span<const WordRecord<Words>> records) {
        for (const WordRecord<Words>& record : records) visit(std::bit_cast<double>(record[word]));
      });
    }));
  }
  return merged;
}

/// Of sorted records, in place.
template <std::size_t Words>
std::span<WordRecord<Words>> merge_repeats(std::span<WordRecord<Words>> records, Repeats repeats) {
  std::size_t kept = 0;
  for (std::size_t first = 0, end = 0; first < records.size(); first = end) {
    for (end = first + 1; end < records.size() && records[end][0] == records[first][0];) ++end;
    records[kept++] =
        end == first + 1 ? records[first]
                         : merge_records<Words>(records[first][0], repeats, [&](const auto& visit) {
                             visit(records.subspan(first, end - first));
                           });
  }
  return records.first(kept);
}

}  // namespace outcore
