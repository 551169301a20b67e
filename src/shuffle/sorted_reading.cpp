/// Reading what an `EntrySorter` has sorted.

#include <numeric>

#include "shuffle/entry_sorter.h"

namespace outcore {

std::span<const std::uint64_t> EntrySorter::fetch(
    std::uint64_t first, std::uint64_t count, const std::byte* held, std::span<std::byte> staging,
    std::pair<ChunkStore::Address, std::uint64_t>& staged) const {
  const Part& part = *std::partition_point(
      parts_.begin(), parts_.end(), [&](const Part& of) { return of.first + of.count <= first; });
  const std::uint64_t words = 1 + rules_.width;
  const std::uint64_t chunk_bytes = store_.chunk_bytes();
  const std::uint64_t per_chunk = store_.content_bytes() / (8 * words);
  const std::uint64_t begin = first - part.first;
  const std::uint64_t end = std::min(begin + count, part.count);
  const auto records_at = [&](const std::byte* start) {
    return std::span(reinterpret_cast<const std::uint64_t*>(start),
                     std::min(end - begin, per_chunk - begin % per_chunk) * words);
  };
  if (begin / per_chunk < part.in_memory.size()) {
    return records_at(held + part.in_memory[begin / per_chunk] + begin % per_chunk * 8 * words);
  }
  const auto address_of = [&](std::uint64_t record) {
    return *part.on_disk + (record / per_chunk - part.in_memory.size()) * chunk_bytes +
           record % per_chunk * 8 * words;
  };
  auto& [from, bytes] = staged;
  if (address_of(begin) - from >= bytes) {
    from = round_down(address_of(begin), chunk_bytes);
    bytes = std::min(round_down(staging.size(), chunk_bytes),
                     round_up(address_of(end - 1) + 1 - from, chunk_bytes));
    store_.read(from, staging.first(bytes));
  }
  return records_at(staging.data() + (address_of(begin) - from));
}

std::uint64_t EntrySorter::first_of_row(Index row, const std::byte* held,
                                        std::span<std::byte> staging) const {
  const std::uint64_t key = static_cast<std::uint64_t>(row) << col_bits_;
  const Part& part = parts_[key >> bucket_shift_];
  std::uint64_t low = part.first;
  std::pair<ChunkStore::Address, std::uint64_t> staged;
  for (std::uint64_t high = low + part.count; low < high;) {
    const std::uint64_t middle = std::midpoint(low, high);
    if (fetch(middle, 1, held, staging, staged)[0] < key) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

void EntrySorter::visit(std::uint64_t first, std::uint64_t count, const std::byte* held,
                        std::span<std::byte> staging,
                        const std::function<void(const Entries&)>& visitor) const {
  constexpr std::size_t batch = 512;
  std::array<std::uint64_t, batch> rows;
  std::array<std::uint64_t, batch> cols;
  std::array<double, 2 * batch> values;
  const std::size_t width = rules_.width;
  const unsigned col_bits = col_bits_;
  std::pair<ChunkStore::Address, std::uint64_t> staged;
  std::span<const std::uint64_t> words;
  while (count > 0) {
    if (words.empty()) words = fetch(first, count, held, staging, staged);
    const std::size_t taken = std::min(batch, words.size() / (1 + width));
    with_words<1, 3>(1 + rules_.width, [&](auto each) {
      for (std::size_t n = 0; n < taken; ++n) {
        rows[n] = words[n * each] >> col_bits;
        cols[n] = words[n * each] & ((std::uint64_t{1} << col_bits) - 1);
        for (std::size_t k = 1; k < each; ++k) {
          values[n * (each - 1) + k - 1] = std::bit_cast<double>(words[n * each + k]);
        }
      }
    });
    visitor({static_cast<Index>(taken), rows.data(), cols.data(), values.data(), rules_.width});
    words = words.subspan(taken * (1 + width));
    first += taken;
    count -= taken;
  }
}

}  // namespace outcore
