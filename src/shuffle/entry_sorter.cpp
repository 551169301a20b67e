#include "shuffle/entry_sorter.h"

namespace outcore {
namespace {

using Symmetry = MarketHeader::Symmetry;

/// Twice that fits in a core's own cache.
constexpr std::uint64_t best_bucket_bytes = 512 * kib;

/// The shift that takes numbers up to `most` below `buckets`.
unsigned shift_for(std::uint64_t most, std::uint64_t buckets) {
  unsigned shift = 0;
  while (most >> shift >= buckets) ++shift;
  return shift;
}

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

/// Turns one bucket into its part. A lane's memory is a chunk for the output, one for the input,
/// and room for either two copies of a leaf or the chunks of smaller buckets.
template <std::size_t Words>
class EntrySorter::BucketSorter {
  using Item = SortRecord<Words>;

 public:
  BucketSorter(EntrySorter& owner, const SortLanes& lanes, int lane, Part& part)
      : owner_(owner),
        store_(owner.store_),
        poll_(lanes.poll),
        memory_(lanes.memory_of(lane)),
        input_(memory_.data() + store_.chunk_bytes()),
        room_(memory_.subspan(2 * store_.chunk_bytes())),
        per_chunk_(store_.content_bytes() / sizeof(Item)),
        part_(part) {}

  void run(std::span<const Chain> chains) {
    most_records_ = whole(chains).records;
    sort(chains);
    if (part_.count % per_chunk_ != 0) close_chunk();
  }

 private:
  static Chain whole(std::span<const Chain> chains) {
    Chain all;
    for (const Chain& chain : chains) {
      all = {{},
             all.records + chain.records,
             std::min(all.least_key, chain.least_key),
             std::max(all.most_key, chain.most_key)};
    }
    return all;
  }

  template <class Visit>
  void walk_all(std::span<const Chain> chains, Afterwards afterwards, const Visit& visit) {
    for (const Chain& chain : chains) {
      walk<Words>(store_, chain, input_, afterwards, [&](std::span<const Item> records) {
        poll_();
        visit(records);
      });
    }
  }

  void sort(std::span<const Chain> chains) {
    const Chain all = whole(chains);
    const std::uint64_t bytes = all.records * sizeof(Item);
    const Repeats repeats = owner_.rules_.repeats;
    if (all.records == 0) return;
    if (bytes <= std::min(room_.size() / 2, 8 * best_bucket_bytes)) {
      auto* const first = reinterpret_cast<Item*>(room_.data());
      Item* end = first;
      walk_all(chains, Afterwards::free, [&](std::span<const Item> records) {
        end = std::copy(records.begin(), records.end(), end);
      });
      return emit(merge_repeats(radix_sort(std::span(first, end), end, all.least_key, all.most_key),
                                repeats));
    }
    if (all.least_key == all.most_key) {
      Item merged = merge_records<Words>(all.least_key, repeats, [&](const auto& visit) {
        walk_all(chains, Afterwards::keep, visit);
      });
      return emit({&merged, 1});
    }
    const std::uint64_t buckets = std::min(
        {2 * bytes / best_bucket_bytes + 2, room_.size() / store_.chunk_bytes(), most_buckets / 4});
    const unsigned shift = shift_for(all.most_key - all.least_key, buckets);
    const std::vector<Chain> smaller = [&] {
      Scatter<Words> scatter(store_, room_.data(), buckets);
      walk_all(chains, Afterwards::free, [&](std::span<const Item> records) {
        for (const Item& record : records)
          scatter.add((record[0] - all.least_key) >> shift, record);
      });
      return scatter.finish();
    }();
    for (const Chain& chain : smaller) sort({&chain, 1});
  }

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
  const std::function<void()>& poll_;
  std::span<std::byte> memory_;
  std::byte* input_;
  std::span<std::byte> room_;
  std::uint64_t per_chunk_;
  Part& part_;
  std::uint64_t most_records_ = 0;
  std::byte* output_ = nullptr;
};

std::uint64_t EntrySorter::buckets_for(std::uint64_t bytes, int lanes, std::uint64_t chunk_bytes) {
  // Each lane leaves half a chunk of each bucket empty.
  const std::uint64_t each = std::max(best_bucket_bytes, 2 * chunk_bytes * lanes);
  return std::clamp<std::uint64_t>(bytes / each, 1, most_buckets);
}

template <std::size_t Words>
void EntrySorter::deal(const Entries& entries, Scatter<Words>& scatter) {
  const std::uint64_t* rows = rules_.transposed ? entries.cols : entries.rows;
  const std::uint64_t* cols = rules_.transposed ? entries.rows : entries.cols;
  const auto [col_bits, shift, symmetry] = std::tuple(col_bits_, bucket_shift_, rules_.symmetry);
  if (rules_.joins_directions) unpaired_ += imbalance_with_values(entries);
  std::uint64_t mirrored = 0;
  for (Index n = 0; n < entries.count; ++n) {
    SortRecord<Words> record{rows[n] << col_bits | cols[n]};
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

void EntrySorter::sort(const SortLanes& lanes, std::uint64_t expected,
                       const std::function<void(const Sink&)>& produce) {
  const std::uint64_t chunk = store_.chunk_bytes();
  const std::uint64_t buckets =
      std::min(buckets_for(expected * 8 * (1 + rules_.width), lanes.count, chunk),
               lanes.memory_of(0).size() / chunk);
  col_bits_ = std::bit_width(static_cast<std::uint64_t>(rules_.size.cols));
  bucket_shift_ = shift_for(static_cast<std::uint64_t>(rules_.size.rows) << col_bits_, buckets);
  parts_.resize(buckets);
  with_words(1 + rules_.width, [&]<std::size_t Words>(std::integral_constant<std::size_t, Words>) {
    if constexpr (Words < 4) {
      std::vector<Scatter<Words>> scatters;
      scatters.reserve(lanes.count);
      for (int lane = 0; lane < lanes.count; ++lane) {
        scatters.emplace_back(store_, lanes.memory_of(lane).data(), buckets);
      }
      produce([&](int lane, const Entries& entries) { deal(entries, scatters[lane]); });
      std::vector<std::vector<Chain>> chains(scatters.size());
      lanes.deal(chains.size(), [&](int, std::size_t n) { chains[n] = scatters[n].finish(); });
      lanes.deal(buckets, [&](int lane, std::size_t bucket) {
        std::vector<Chain> of_bucket;
        of_bucket.reserve(chains.size());
        for (const auto& of_lane : chains) of_bucket.push_back(of_lane[bucket]);
        BucketSorter<Words>(*this, lanes, lane, parts_[bucket]).run(of_bucket);
      });
    }
  });
  for (std::size_t n = 1; n < buckets; ++n)
    parts_[n].first = parts_[n - 1].first + parts_[n - 1].count;
}

}  // namespace outcore
