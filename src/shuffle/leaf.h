/// Sorting what fits in memory, and merging the records that share a key.
#pragma once

#include <bit>
#include <cmath>
#include <numeric>

#include "shuffle/chains.h"

namespace outcore {

/// By digits, from the lowest. The keys lie in [least, most], and `spare` is as long as `records`.
/// Returns the one of the two that holds the result.
template <class Item>
std::span<Item> radix_sort(std::span<Item> records, Item* spare, std::uint64_t least,
                           std::uint64_t most) {
  constexpr unsigned widest_digit = 12;
  if (records.size() < 256) {
    std::sort(records.begin(), records.end());
    return records;
  }
  const auto bits = static_cast<unsigned>(std::bit_width(most - least));
  const unsigned passes = (bits + widest_digit - 1) / widest_digit;
  std::array<std::uint32_t, 1U << widest_digit> places;
  for (unsigned pass = 0; pass < passes; ++pass) {
    const unsigned width = (bits + passes - 1) / passes;
    const auto digit = [=, shift = pass * width, mask = (1U << width) - 1](const Item& record) {
      return (record[0] - least) >> shift & mask;
    };
    const auto end = std::fill_n(places.begin(), 1U << width, 0);
    for (const Item& record : records) ++places[digit(record)];
    std::exclusive_scan(places.begin(), end, places.begin(), 0U);
    for (const Item& record : records) spare[places[digit(record)]++] = record;
    records = {std::exchange(spare, records.data()), records.size()};
  }
  return records;
}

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
SortRecord<Words> merge_records(std::uint64_t key, Repeats repeats, const Each& each) {
  SortRecord<Words> merged{key};
  for (std::size_t word = 1; word < Words; ++word) {
    merged[word] = std::bit_cast<std::uint64_t>(merge_values(repeats, [&](const auto& visit) {
      each([&](std::span<const SortRecord<Words>> records) {
        for (const SortRecord<Words>& record : records) visit(std::bit_cast<double>(record[word]));
      });
    }));
  }
  return merged;
}

/// Of sorted records, in place.
template <std::size_t Words>
std::span<SortRecord<Words>> merge_repeats(std::span<SortRecord<Words>> records, Repeats repeats) {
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
