#include "shuffle/edge_buffer.h"

#include <bit>

namespace outcore {
namespace {

/// So that the lanes of a later step can share them out evenly.
constexpr std::size_t chains_per_lane = 4;
constexpr Index edges_at_once = 256;

}  // namespace

std::vector<Chain> EdgeBuffer::store(const SortLanes& lanes, std::uint64_t offset,
                                     const std::function<void(const Sink&)>& produce) {
  std::vector<Chain> chains;
  with_words(2 + width_, [&]<std::size_t Words>(std::integral_constant<std::size_t, Words>) {
    if constexpr (Words >= 2) {
      std::vector<Scatter<Words>> scatters;
      scatters.reserve(lanes.count);
      for (int lane = 0; lane < lanes.count; ++lane) {
        scatters.emplace_back(store_, lanes.memory_of(lane).data() + offset, chains_per_lane);
      }
      std::vector<std::size_t> turns(scatters.size());
      produce([&](int lane, const Entries& edges) {
        const std::size_t chain = turns[lane]++ % chains_per_lane;
        for (Index n = 0; n < edges.count; ++n) {
          SortRecord<Words> record{edges.rows[n], edges.cols[n]};
          for (std::size_t word = 2; word < Words; ++word) {
            record[word] = std::bit_cast<std::uint64_t>(edges.values[n * (Words - 2) + word - 2]);
          }
          scatters[lane].add(chain, record);
        }
      });
      for (Scatter<Words>& scatter : scatters) {
        for (const Chain& chain : scatter.finish()) chains.push_back(chain);
      }
    }
  });
  return chains;
}

void EdgeBuffer::fill(const SortLanes& lanes, const std::function<void(const Sink&)>& produce) {
  std::vector<IdCensus> censuses(lanes.count);
  chains_ = store(lanes, 0, [&](const Sink& keep) {
    produce([&](int lane, const Entries& edges) {
      censuses[lane].add(edges);
      keep(lane, edges);
    });
  });
  for (const IdCensus& census : censuses) census_.add(census);
}

void EdgeBuffer::spill(const SortLanes& lanes) {
  // With nothing freed, and the rest of the memory taken, all copies go to the disk.
  while (store_.take_memory()) {
  }
  chains_ = store(lanes, store_.chunk_bytes(),
                  [&](const Sink& keep) { visit(lanes, Afterwards::keep, keep); });
  store_.forget_memory();
}

void EdgeBuffer::visit(const SortLanes& lanes, Afterwards afterwards, const Sink& visitor) const {
  with_words(2 + width_, [&]<std::size_t Words>(std::integral_constant<std::size_t, Words>) {
    if constexpr (Words >= 2) {
      lanes.deal(chains_.size(), [&](int lane, std::size_t chain) {
        std::array<std::uint64_t, edges_at_once> rows;
        std::array<std::uint64_t, edges_at_once> cols;
        std::array<double, 2 * edges_at_once> values;
        const auto unpack = [&](std::span<const SortRecord<Words>> records) {
          lanes.poll();
          for (Index first = 0; first < std::ssize(records); first += edges_at_once) {
            const Index count = std::min(edges_at_once, std::ssize(records) - first);
            for (Index n = 0; n < count; ++n) {
              const SortRecord<Words>& record = records[first + n];
              rows[n] = record[0];
              cols[n] = record[1];
              for (std::size_t word = 2; word < Words; ++word) {
                values[n * (Words - 2) + word - 2] = std::bit_cast<double>(record[word]);
              }
            }
            visitor(lane, {count, rows.data(), cols.data(), values.data(), width_});
          }
        };
        walk<Words>(store_, chains_[chain], lanes.memory_of(lane).data(), afterwards, unpack);
      });
    }
  });
}

void EdgeBuffer::collect(const SortLanes& lanes, IdDictionary& dictionary) const {
  visit(lanes, Afterwards::keep, [&](int, const Entries& edges) {
    for (Index n = 0; n < edges.count; ++n) {
      dictionary.insert(edges.rows[n]);
      dictionary.insert(edges.cols[n]);
    }
  });
}

void EdgeBuffer::drain(const SortLanes& lanes, const IdDictionary& dictionary,
                       const Sink& sink) const {
  visit(lanes, Afterwards::free, [&](int lane, const Entries& edges) {
    std::array<std::uint64_t, 2 * edges_at_once> ends;
    std::copy_n(edges.cols, edges.count, std::copy_n(edges.rows, edges.count, ends.begin()));
    dictionary.translate(std::span(ends).first(2 * edges.count));
    sink(lane, {edges.count, ends.data(), ends.data() + edges.count, edges.values, edges.width});
  });
}

}  // namespace outcore
