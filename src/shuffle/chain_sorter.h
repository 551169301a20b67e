/// Sorts any number of records in any amount of memory, by distribution (Vitter, "Algorithms and
/// Data Structures for External Memory", 2008). What is too large to sort at once is dealt into
/// smaller buckets by its keys, as often as it takes.
#pragma once

#include <bit>
#include <functional>
#include <numeric>

#include "shuffle/chains.h"

namespace outcore {

/// Twice that fits in a core's own cache.
constexpr std::uint64_t best_bucket_bytes = 512 * kib;

/// The shift that takes numbers up to `most` below `buckets`.
inline unsigned shift_for(std::uint64_t most, std::uint64_t buckets) {
  unsigned shift = 0;
  while (most >> shift >= buckets) ++shift;
  return shift;
}

/// The count and the range of keys of several chains together.
inline Chain total_of(std::span<const Chain> chains) {
  Chain all;
  for (const Chain& chain : chains) {
    all.records += chain.records;
    all.least_key = std::min(all.least_key, chain.least_key);
    all.most_key = std::max(all.most_key, chain.most_key);
  }
  return all;
}

/// By digits, from the lowest. The keys lie in [least, most], and `spare` is as long as `records`.
/// Returns the one of the two that holds the result.
template <KeyedRecord Record>
std::span<Record> radix_sort(std::span<Record> records, Record* spare, std::uint64_t least,
                             std::uint64_t most) {
  constexpr unsigned widest_digit = 12;
  if (records.size() < 256) {
    std::ranges::sort(records, {}, [](const Record& record) { return key_of(record); });
    return records;
  }
  const auto bits = static_cast<unsigned>(std::bit_width(most - least));
  const unsigned passes = (bits + widest_digit - 1) / widest_digit;
  std::array<std::uint32_t, 1U << widest_digit> places;
  for (unsigned pass = 0; pass < passes; ++pass) {
    const unsigned width = (bits + passes - 1) / passes;
    const auto digit = [=, shift = pass * width, mask = (1U << width) - 1](const Record& record) {
      return (key_of(record) - least) >> shift & mask;
    };
    const auto end = std::fill_n(places.begin(), 1U << width, 0);
    for (const Record& record : records) ++places[digit(record)];
    std::exclusive_scan(places.begin(), end, places.begin(), 0U);
    for (const Record& record : records) spare[places[digit(record)]++] = record;
    records = {std::exchange(spare, records.data()), records.size()};
  }
  return records;
}

/// For one thread.
template <KeyedRecord Record>
class ChainSorter {
 public:
  /// `memory` is at least three chunks: one for the input, and the rest for two copies of what is
  /// sorted at once, or for the chunks of smaller buckets. `poll` may throw.
  ChainSorter(ChunkStore& store, std::span<std::byte> memory, std::function<void()> poll)
      : store_(store),
        input_(memory.data()),
        room_(memory.subspan(store.chunk_bytes())),
        poll_(std::move(poll)) {}

  /// Frees the chains, and hands on their records by rising key, with all of one key in one call.
  /// Most go to `take_sorted(span of records)`. Those of a key that has too many for the memory go
  /// to `take_equal(key, each)`, which may call `each(visit)` several times to get them in spans.
  template <class TakeSorted, class TakeEqual>
  void sort(std::span<const Chain> chains, const TakeSorted& take_sorted,
            const TakeEqual& take_equal) {
    constexpr std::uint64_t most_buckets = 256;
    const Chain all = total_of(chains);
    const std::uint64_t bytes = all.records * sizeof(Record);
    if (all.records == 0) return;
    if (bytes <= std::min(room_.size() / 2, 8 * best_bucket_bytes)) {
      auto* const first = reinterpret_cast<Record*>(room_.data());
      Record* end = first;
      walk_all(chains, Afterwards::free, [&](std::span<const Record> records) {
        end = std::copy(records.begin(), records.end(), end);
      });
      return take_sorted(radix_sort(std::span(first, end), end, all.least_key, all.most_key));
    }
    if (all.least_key == all.most_key) {
      return take_equal(all.least_key,
                        [&](const auto& visit) { walk_all(chains, Afterwards::keep, visit); });
    }
    const std::uint64_t buckets = std::min(
        {2 * bytes / best_bucket_bytes + 2, room_.size() / store_.chunk_bytes(), most_buckets});
    for (const Chain& chain : deal(chains, all, buckets))
      sort({&chain, 1}, take_sorted, take_equal);
  }

 private:
  template <class Visit>
  void walk_all(std::span<const Chain> chains, Afterwards afterwards, const Visit& visit) {
    for (const Chain& chain : chains) {
      walk<Record>(store_, chain, input_, afterwards, [&](std::span<const Record> records) {
        poll_();
        visit(records);
      });
    }
  }

  std::vector<Chain> deal(std::span<const Chain> chains, const Chain& all, std::uint64_t buckets) {
    const unsigned shift = shift_for(all.most_key - all.least_key, buckets);
    Scatter<Record> scatter(store_, room_.data(), buckets);
    walk_all(chains, Afterwards::free, [&, least = all.least_key](std::span<const Record> records) {
      for (const Record& record : records) scatter.add((key_of(record) - least) >> shift, record);
    });
    return scatter.finish();
  }

  ChunkStore& store_;
  std::byte* input_;
  std::span<std::byte> room_;
  std::function<void()> poll_;
};

}  // namespace outcore
