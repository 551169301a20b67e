#include "shuffle/edge_buffer.h"

#include <bit>

namespace outcore {
namespace {

/// So that the threads of a later step can share them out evenly.
constexpr std::size_t chains_per_thread = 4;
constexpr Index edges_at_once = 256;

}  // namespace

std::vector<Chain> EdgeBuffer::store(const SortThreads& threads, std::uint64_t offset,
                                     const std::function<void(const Sink&)>& produce) {
  std::vector<Chain> chains;
  with_words<2, 4>(2 + width_, [&]<std::size_t Words>(std::integral_constant<std::size_t, Words>) {
    std::vector<Scatter<WordRecord<Words>>> scatters;
    scatters.reserve(threads.count);
    for (int thread = 0; thread < threads.count; ++thread) {
      scatters.emplace_back(store_, threads.memory_of(thread).data() + offset, chains_per_thread);
    }
    std::vector<std::size_t> turns(scatters.size());
    produce([&](int thread, const Entries& edges) {
      const std::size_t chain = turns[thread]++ % chains_per_thread;
      for (Index n = 0; n < edges.count; ++n) {
        WordRecord<Words> record{edges.rows[n], edges.cols[n]};
        for (std::size_t word = 2; word < Words; ++word) {
          record[word] = std::bit_cast<std::uint64_t>(edges.values[n * (Words - 2) + word - 2]);
        }
        scatters[thread].add(chain, record);
      }
    });
    for (Scatter<WordRecord<Words>>& scatter : scatters) {
      for (const Chain& chain : scatter.finish()) chains.push_back(chain);
    }
  });
  return chains;
}

void EdgeBuffer::fill(const SortThreads& threads, const std::function<void(const Sink&)>& produce) {
  std::vector<IdCensus> censuses(threads.count);
  chains_ = store(threads, 0, [&](const Sink& keep) {
    produce([&](int thread, const Entries& edges) {
      censuses[thread].add(edges);
      keep(thread, edges);
    });
  });
  for (const IdCensus& census : censuses) census_.add(census);
}

void EdgeBuffer::spill(const SortThreads& threads) {
  // With nothing freed, and the rest of the memory taken, all copies go to the disk.
  while (store_.take_memory()) {
  }
  chains_ = store(threads, store_.chunk_bytes(),
                  [&](const Sink& keep) { visit(threads, Afterwards::keep, keep); });
  store_.forget_memory();
}

void EdgeBuffer::visit(const SortThreads& threads, Afterwards afterwards,
                       const Sink& visitor) const {
  with_words<2, 4>(2 + width_, [&]<std::size_t Words>(std::integral_constant<std::size_t, Words>) {
    threads.deal(chains_.size(), [&](int thread, std::size_t chain) {
      std::array<std::uint64_t, edges_at_once> rows;
      std::array<std::uint64_t, edges_at_once> cols;
      std::array<double, 2 * edges_at_once> values;
      const auto unpack = [&](std::span<const WordRecord<Words>> records) {
        threads.poll();
        for (Index first = 0; first < std::ssize(records); first += edges_at_once) {
          const Index count = std::min(edges_at_once, std::ssize(records) - first);
          for (Index n = 0; n < count; ++n) {
            const WordRecord<Words>& record = records[first + n];
            rows[n] = record[0];
            cols[n] = record[1];
            for (std::size_t word = 2; word < Words; ++word) {
              values[n * (Words - 2) + word - 2] = std::bit_cast<double>(record[word]);
            }
          }
          visitor(thread, {count, rows.data(), cols.data(), values.data(), width_});
        }
      };
      walk<WordRecord<Words>>(store_, chains_[chain], threads.memory_of(thread).data(), afterwards,
                              unpack);
    });
  });
}

void EdgeBuffer::collect(const SortThreads& threads, IdDictionary& dictionary) const {
  visit(threads, Afterwards::keep, [&](int, const Entries& edges) {
    for (Index n = 0; n < edges.count; ++n) {
      dictionary.insert(edges.rows[n]);
      dictionary.insert(edges.cols[n]);
    }
  });
}

void EdgeBuffer::drain(const SortThreads& threads, const IdDictionary& dictionary,
                       const Sink& sink) const {
  visit(threads, Afterwards::free, [&](int thread, const Entries& edges) {
    std::array<std::uint64_t, 2 * edges_at_once> ends;
    std::copy_n(edges.cols, edges.count, std::copy_n(edges.rows, edges.count, ends.begin()));
    dictionary.translate(std::span(ends).first(2 * edges.count));
    sink(thread, {edges.count, ends.data(), ends.data() + edges.count, edges.values, edges.width});
  });
}

}  // namespace outcore
