/// Sorts the entries of a matrix by row and column, and merges those of one place. They are dealt
/// into buckets of rows, and a `ChainSorter` then sorts each.
#pragma once

#include "io/entries.h"
#include "io/market/reader.h"
#include "shuffle/repeats.h"
#include "shuffle/sort_threads.h"

namespace outcore {

class EntrySorter {
 public:
  static constexpr std::uint64_t least_thread_bytes = std::uint64_t{3} << 19;
  static constexpr std::uint64_t most_buckets = 1024;

  struct Rules {
    Extent size;  ///< Of the result.
    int width = 0;
    bool transposed = false;
    /// With a symmetry, each entry off the diagonal also gives its mirror image.
    MarketHeader::Symmetry symmetry = MarketHeader::Symmetry::general;
    Repeats repeats = Repeats::sum;
    bool checks_pattern = false;
    /// The symmetry is not the input's own. If that lists every edge both ways, with equal values,
    /// the two are one edge and not repeats.
    bool joins_directions = false;
  };
  using Sink = std::function<void(int thread, const Entries&)>;

  EntrySorter(ChunkStore& store, const Rules& rules) : store_(store), rules_(rules) {}

  /// The most buckets that are worth having for `bytes` of records.
  static std::uint64_t buckets_for(std::uint64_t bytes, int threads, std::uint64_t chunk_bytes);

  /// `produce` passes about `expected` entries to its sink, from the threads.
  void sort(const SortThreads& threads, std::uint64_t expected,
            const std::function<void(const Sink&)>& produce);

  /// The rest is for afterwards, from any thread. `held` is the store's memory, wherever it is now.
  std::uint64_t count() const { return parts_.back().first + parts_.back().count; }
  /// Only with `Rules::checks_pattern`.
  bool has_symmetric_pattern() const { return imbalance_ == 0; }
  /// Whether entries of one place were merged.
  bool has_repeats() const {
    return count() < dealt_ + (is_listed_both_ways() ? 0 : mirrored_.load());
  }
  std::uint64_t first_of_row(Index row, const std::byte* held, std::span<std::byte> staging) const;
  void visit(std::uint64_t first, std::uint64_t count, const std::byte* held,
             std::span<std::byte> staging,
             const std::function<void(const Entries&)>& visitor) const;

 private:
  /// A bucket, sorted: whole chunks in memory, and then the others end to end on the disk.
  struct Part {
    std::uint64_t first = 0;
    std::uint64_t count = 0;
    std::vector<ChunkStore::Address> in_memory;
    std::optional<ChunkStore::Address> on_disk;
  };
  template <std::size_t Words>
  class PartWriter;

  template <std::size_t Words>
  void deal(const Entries& entries, Scatter<WordRecord<Words>>& scatter);
  bool is_listed_both_ways() const { return rules_.joins_directions && unpaired_ == 0; }
  /// Returns at least one of the records from `first` on, and at most `count`.
  std::span<const std::uint64_t> fetch(std::uint64_t first, std::uint64_t count,
                                       const std::byte* held, std::span<std::byte> staging,
                                       std::pair<ChunkStore::Address, std::uint64_t>& staged) const;

  ChunkStore& store_;
  Rules rules_;
  unsigned col_bits_ = 0;  ///< A key is a row, and then that many bits of its column.
  unsigned bucket_shift_ = 0;
  std::vector<Part> parts_;
  std::atomic<std::uint64_t> imbalance_ = 0;
  std::atomic<std::uint64_t> dealt_ = 0;
  std::atomic<std::uint64_t> mirrored_ = 0;
  std::atomic<std::uint64_t> unpaired_ = 0;  ///< As `imbalance_`, of the input with its values.
};

}  // namespace outcore
