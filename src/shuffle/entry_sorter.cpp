#include "shuffle/entry_sorter.h"

#include "shuffle/chain_sorter.h"

namespace outcore {
namespace {

using Symmetry = MarketHeader::Symmetry;

std::uint64_t imbalance_with_values(const Entries& entries) {
  std::uint64_t sum = 0;
  for (Index n = 0; n < entries.count; ++n) {
    std::uint64_t value = 0;
    for (int part = 0; part < entries.width; ++part)
      value = scramble(
          value + std::bit_cast<std::uint64_t>(entries.values[n * entries.width + part] + 0.0));
    sum += imbalance_of(entries.rows[n], entries.cols[n]) * (value | 1U);
  }
  return sum;
}

}  // namespace

/// Turns one bucket into its part. The first chunk of its memory is for the output.
template <std::size_t Words>
class EntrySorter::PartWriter {
  using Item = WordRecord<Words>;

 public:
  PartWriter(EntrySorter& owner, std::span<std::byte> memory, Part& part)
      : owner_(owner),
        store_(owner.store_),
        memory_(memory),
        per_chunk_(store_.content_bytes() / sizeof(Item)),
        part_(part) {}

  void write(std::span<const Chain> chains, const std::function<void()>& poll) {
    const Repeats repeats = owner_.rules_.repeats;
    most_records_ = total_of(chains).records;
    ChainSorter<Item>(store_, memory_.subspan(store_.chunk_bytes()), poll)
        .sort(
            chains, [&](std::span<Item> sorted) { emit(merge_repeats(sorted, repeats)); },
            [&](std::uint64_t key, const auto& each) {
              Item merged = merge_records<Words>(key, repeats, each);
              emit({&merged, 1});
            });
    if (part_.count % per_chunk_ != 0) close_chunk();
  }

 private:
  /// Each edge off the diagonal has come twice as often as it should.
  void halve(std::span<Item> records) const {
    const unsigned bits = owner_.col_bits_;
    for (Item& record : records) {
      if (record[0] >> bits == (record[0] & ((std::uint64_t{1} << bits) - 1))) continue;
      for (std::size_t word = 1; word < Words; ++word)
        record[word] = std::bit_cast<std::uint64_t>(std::bit_cast<double>(record[word]) / 2);
    }
  }

  void emit(std::span<Item> records) {
    if (owner_.is_listed_both_ways()) halve(records);
    if (owner_.rules_.checks_pattern) {
      const unsigned bits = owner_.col_bits_;
      std::uint64_t sum = 0;
      for (const Item& record : records) {
        sum += imbalance_of(record[0] >> bits, record[0] & ((std::uint64_t{1} << bits) - 1));
      }
      owner_.imbalance_ += sum;
    }
    while (!records.empty()) {
      const std::uint64_t held = part_.count % per_chunk_;
      if (held == 0) open_chunk();
      const std::uint64_t count = std::min(records.size(), per_chunk_ - held);
      std::copy_n(records.begin(), count, reinterpret_cast<Item*>(output_) + held);
      records = records.subspan(count);
      part_.count += count;
      if (held + count == per_chunk_) close_chunk();
    }
  }

  void open_chunk() {
    const auto chunk = part_.on_disk ? std::nullopt : store_.take_memory();
    output_ = chunk ? store_.in_memory(*chunk) : memory_.data();
    if (chunk) part_.in_memory.push_back(*chunk);
    if (chunk || part_.on_disk) return;
    part_.on_disk = store_.take_disk((most_records_ - part_.count + per_chunk_ - 1) / per_chunk_);
  }

  void close_chunk() {
    if (!part_.on_disk) return;
    const std::uint64_t number = (part_.count - 1) / per_chunk_ - part_.in_memory.size();
    store_.write(*part_.on_disk + number * store_.chunk_bytes(), {output_, store_.chunk_bytes()});
  }

  EntrySorter& owner_;
  ChunkStore& store_;
  std::span<std::byte> memory_;
  std::uint64_t per_chunk_;
  Part& part_;
  std::uint64_t most_records_ = 0;
  std::byte* output_ = nullptr;
};

std::uint64_t EntrySorter::buckets_for(std::uint64_t bytes, int threads,
                                       std::uint64_t chunk_bytes) {
  // Each thread leaves half a chunk of each bucket empty.
  const std::uint64_t each = std::max(best_bucket_bytes, 2 * chunk_bytes * threads);
  return std::clamp<std::uint64_t>(bytes / each, 1, most_buckets);
}

template <std::size_t Words>
void EntrySorter::deal(const Entries& entries, Scatter<WordRecord<Words>>& scatter) {
  const std::uint64_t* rows = rules_.transposed ? entries.cols : entries.rows;
  const std::uint64_t* cols = rules_.transposed ? entries.rows : entries.cols;
  const auto [col_bits, shift, symmetry] = std::tuple(col_bits_, bucket_shift_, rules_.symmetry);
  if (rules_.joins_directions) unpaired_ += imbalance_with_values(entries);
  std::uint64_t mirrored = 0;
  for (Index n = 0; n < entries.count; ++n) {
    WordRecord<Words> record{rows[n] << col_bits | cols[n]};
    for (std::size_t word = 1; word < Words; ++word) {
      record[word] = std::bit_cast<std::uint64_t>(entries.values[n * (Words - 1) + word - 1]);
    }
    scatter.add(record[0] >> shift, record);
    if (symmetry == Symmetry::general || rows[n] == cols[n]) continue;
    record[0] = cols[n] << col_bits | rows[n];
    for (std::size_t word = 1; word < Words; ++word) {
      const bool negated =
          symmetry == Symmetry::skew || (symmetry == Symmetry::hermitian && word == 2);
      record[word] ^= std::uint64_t{negated} << 63U;
    }
    scatter.add(record[0] >> shift, record);
    ++mirrored;
  }
  dealt_ += entries.count;
  mirrored_ += mirrored;
}

void EntrySorter::sort(const SortThreads& threads, std::uint64_t expected,
                       const std::function<void(const Sink&)>& produce) {
  const std::uint64_t chunk = store_.chunk_bytes();
  const std::uint64_t buckets =
      std::min(buckets_for(expected * 8 * (1 + rules_.width), threads.count, chunk),
               threads.memory_of(0).size() / chunk);
  col_bits_ = std::bit_width(static_cast<std::uint64_t>(rules_.size.cols));
  bucket_shift_ = shift_for(static_cast<std::uint64_t>(rules_.size.rows) << col_bits_, buckets);
  parts_.resize(buckets);
  with_words<1, 3>(
      1 + rules_.width, [&]<std::size_t Words>(std::integral_constant<std::size_t, Words>) {
        std::vector<Scatter<WordRecord<Words>>> scatters;
        scatters.reserve(threads.count);
        for (int thread = 0; thread < threads.count; ++thread) {
          scatters.emplace_back(store_, threads.memory_of(thread).data(), buckets);
        }
        produce([&](int thread, const Entries& entries) { deal(entries, scatters[thread]); });
        std::vector<std::vector<Chain>> chains(scatters.size());
        threads.deal(chains.size(), [&](int, std::size_t n) { chains[n] = scatters[n].finish(); });
        threads.deal(buckets, [&](int thread, std::size_t bucket) {
          std::vector<Chain> of_bucket;
          of_bucket.reserve(chains.size());
          for (const auto& of_thread : chains) of_bucket.push_back(of_thread[bucket]);
          PartWriter<Words>(*this, threads.memory_of(thread), parts_[bucket])
              .write(of_bucket, threads.poll);
        });
      });
  for (std::size_t n = 1; n < buckets; ++n)
    parts_[n].first = parts_[n - 1].first + parts_[n - 1].count;
}

}  // namespace outcore
