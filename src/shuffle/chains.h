/// Buckets of records, each a linked list of chunks. The links are in the chunks, so a bucket of
/// any size costs a few words. Records come back in the order in which they were added.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstring>
#include <utility>

#include "shuffle/chunk_store.h"
#include "support/units.h"

namespace outcore {

/// The plainest kind of record: so many words, of which the first is the key.
template <std::size_t Words>
using WordRecord = std::array<std::uint64_t, Words>;

template <std::size_t Words>
std::uint64_t key_of(const WordRecord<Words>& record) {
  return record[0];
}

/// Any plain value that has a `key_of`.
template <class T>
concept KeyedRecord = std::is_trivially_copyable_v<T> &&
                          alignof(T) <= alignof(ChunkStore::Address) &&
                      requires(const T& record) {
  { key_of(record) } -> std::same_as<std::uint64_t>;
};

/// Each chunk starts with the address of the next, and all but the last are full.
struct Chain {
  static constexpr std::uint64_t link_bytes = sizeof(ChunkStore::Address);

  ChunkStore::Address head = 0;
  std::uint64_t records = 0;
  std::uint64_t least_key = UINT64_MAX;
  std::uint64_t most_key = 0;
};

template <KeyedRecord Record>
std::uint64_t records_per_link(const ChunkStore& store) {
  return (store.content_bytes() - Chain::link_bytes) / sizeof(Record);
}

/// Deals records into chains, for one thread.
template <KeyedRecord Record>
class Scatter {
 public:
  /// `staging` holds a chunk for each chain, and is touched only once the store's memory is full.
  Scatter(ChunkStore& store, std::byte* staging, std::size_t chains)
      : store_(store), staging_(staging), cursors_(chains), open_(chains), chains_(chains) {}

  void add(std::size_t chain, const Record& record) {
    Cursor& cursor = cursors_[chain];
    if (cursor.next == cursor.end) open_chunk(chain);
    // There are too many streams for the processor to follow.
    __builtin_prefetch(reinterpret_cast<std::byte*>(cursor.next) + 128, 1);
    *cursor.next++ = record;
  }

  std::vector<Chain> finish() {
    for (std::size_t chain = 0; chain < chains_.size(); ++chain) {
      if (cursors_[chain].next != nullptr) close_chunk(chain, 0);
    }
    return std::move(chains_);
  }

  /// For a store that has no memory. The last chunk of each chain stays in `staging`, so records
  /// that fit there never reach the disk. `walk` must be given that chunk.
  std::vector<Chain> finish_in_staging() {
    for (std::size_t chain = 0; chain < chains_.size(); ++chain) {
      if (cursors_[chain].next != nullptr) count_chunk(chain);
    }
    return std::move(chains_);
  }

 private:
  struct Cursor {
    Record* next = nullptr;
    Record* end = nullptr;
  };

  std::byte* chunk_of(std::size_t chain) const {
    const bool is_staged = !open_[chain] || ChunkStore::is_on_disk(*open_[chain]);
    return is_staged ? staging_ + chain * store_.chunk_bytes() : store_.in_memory(*open_[chain]);
  }

  void open_chunk(std::size_t chain) {
    std::optional<ChunkStore::Address> next = store_.take_memory();
    if (cursors_[chain].next != nullptr) {
      if (!next) next = store_.take_disk();
      close_chunk(chain, *next);
    }
    open_[chain] = next;
    auto* first = reinterpret_cast<Record*>(chunk_of(chain) + Chain::link_bytes);
    cursors_[chain] = {first, first + records_per_link<Record>(store_)};
  }

  /// Returns the bytes that the open chunk holds.
  std::uint64_t count_chunk(std::size_t number) {
    Chain chain = chains_[number];
    const std::span records(reinterpret_cast<Record*>(chunk_of(number) + Chain::link_bytes),
                            cursors_[number].next);
    for (const Record& record : records) {
      chain.least_key = std::min(chain.least_key, key_of(record));
      chain.most_key = std::max(chain.most_key, key_of(record));
    }
    chain.records += records.size();
    chains_[number] = chain;
    return Chain::link_bytes + records.size_bytes();
  }

  void close_chunk(std::size_t chain, ChunkStore::Address next) {
    const ChunkStore::Address address = open_[chain] ? *open_[chain] : store_.take_disk();
    if (chains_[chain].records == 0) chains_[chain].head = address;
    std::byte* chunk = chunk_of(chain);
    std::memcpy(chunk, &next, Chain::link_bytes);
    const std::uint64_t bytes = ChunkStore::sealed_bytes(count_chunk(chain));
    if (ChunkStore::is_on_disk(address)) store_.write(address, {chunk, bytes});
  }

  ChunkStore& store_;
  std::byte* staging_;
  std::vector<Cursor> cursors_;
  /// A chain's first chunk gets a place on the disk only when it is written.
  std::vector<std::optional<ChunkStore::Address>> open_;
  std::vector<Chain> chains_;
};

enum class Afterwards : std::uint8_t { keep, free };

/// Calls `visit(span of records)` for each chunk. `staging` holds one, if any is on the disk.
/// `last` is the chunk that `Scatter::finish_in_staging` has left; such a chain cannot be freed.
template <KeyedRecord Record, class Visit>
void walk(ChunkStore& store, const Chain& chain, std::byte* staging, Afterwards afterwards,
          const Visit& visit, const std::byte* last = nullptr) {
  ChunkStore::Address next = chain.head;
  for (std::uint64_t left = chain.records; left > 0;) {
    const ChunkStore::Address address = next;
    const std::uint64_t records = std::min(left, records_per_link<Record>(store));
    left -= records;
    const std::byte* chunk = staging;
    if (left == 0 && last != nullptr) {
      chunk = last;
    } else if (ChunkStore::is_on_disk(address)) {
      const std::uint64_t bytes = Chain::link_bytes + records * sizeof(Record);
      store.read(address, {staging, ChunkStore::sealed_bytes(bytes)});
    } else {
      chunk = store.in_memory(address);
    }
    std::memcpy(&next, chunk, Chain::link_bytes);
    visit(std::span(reinterpret_cast<const Record*>(chunk + Chain::link_bytes), records));
    if (afterwards == Afterwards::free) store.give_back(address);
  }
}

/// Calls `function` with `words`, from `Least` to `Most`, as a constant.
template <std::size_t Least, std::size_t Most, class Function>
void with_words(int words, const Function& function) {
  if constexpr (Least < Most) {
    if (std::cmp_greater(words, Least)) return with_words<Least + 1, Most>(words, function);
  }
  function(std::integral_constant<std::size_t, Least>{});
}

}  // namespace outcore
