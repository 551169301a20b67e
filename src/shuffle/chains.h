/// Unordered collections of records, as linked lists of chunks. The links are in the chunks, so a
/// collection of any size costs a few words.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>

#include "shuffle/chunk_store.h"
#include "support/units.h"

namespace outcore {

/// The first word is its key.
template <std::size_t Words>
using SortRecord = std::array<std::uint64_t, Words>;

/// Each chunk starts with the link to the next.
struct Link {
  ChunkStore::Address address = 0;
  std::uint64_t records = 0;  ///< None at the end of the list.
};

struct Chain {
  Link head;
  std::uint64_t records = 0;
  std::uint64_t least_key = UINT64_MAX;
  std::uint64_t most_key = 0;
};

/// Deals records into chains, for one thread.
template <std::size_t Words>
class Scatter {
 public:
  /// `staging` holds a chunk for each chain, and is touched only once the store's memory is full.
  Scatter(ChunkStore& store, std::byte* staging, std::size_t chains)
      : store_(store), staging_(staging), cursors_(chains), open_(chains), chains_(chains) {}

  void add(std::size_t chain, const SortRecord<Words>& record) {
    Cursor& cursor = cursors_[chain];
    if (cursor.next == cursor.end) turn(chain);
    // There are too many streams for the processor to follow.
    __builtin_prefetch(reinterpret_cast<std::byte*>(cursor.next) + 128, 1);
    *cursor.next++ = record;
  }

  std::vector<Chain> finish() {
    for (std::size_t chain = 0; chain < chains_.size(); ++chain) close(chain);
    return std::move(chains_);
  }

 private:
  struct Cursor {
    SortRecord<Words>* next = nullptr;
    SortRecord<Words>* end = nullptr;
  };

  std::byte* chunk_of(std::size_t chain) const {
    return open_[chain] ? store_.in_memory(*open_[chain]) : staging_ + chain * store_.chunk_bytes();
  }

  void turn(std::size_t chain) {
    close(chain);
    open_[chain] = store_.take_memory();
    auto* first = reinterpret_cast<SortRecord<Words>*>(chunk_of(chain) + sizeof(Link));
    const std::uint64_t records = (store_.content_bytes() - sizeof(Link)) / sizeof *first;
    cursors_[chain] = {first, first + records};
  }

  void close(std::size_t number) {
    const SortRecord<Words>* end = std::exchange(cursors_[number], {}).next;
    if (end == nullptr) return;
    Chain& chain = chains_[number];
    std::byte* chunk = chunk_of(number);
    std::memcpy(chunk, &chain.head, sizeof(Link));
    const std::span records(reinterpret_cast<const SortRecord<Words>*>(chunk + sizeof(Link)), end);
    auto [least, most] = std::pair(chain.least_key, chain.most_key);
    for (const SortRecord<Words>& record : records) {
      least = std::min(least, record[0]);
      most = std::max(most, record[0]);
    }
    const ChunkStore::Address address = open_[number] ? *open_[number] : store_.take_disk();
    if (!open_[number]) {
      store_.write(address, {chunk, ChunkStore::sealed_bytes(sizeof(Link) + records.size_bytes())});
    }
    chain = {{address, records.size()}, chain.records + records.size(), least, most};
  }

  ChunkStore& store_;
  std::byte* staging_;
  std::vector<Cursor> cursors_;
  std::vector<std::optional<ChunkStore::Address>> open_;  ///< None for a chunk in `staging_`.
  std::vector<Chain> chains_;
};

enum class Afterwards : std::uint8_t { keep, free };

/// Calls `visit(span of records)` for each chunk. `staging` holds one.
template <std::size_t Words, class Visit>
void walk(ChunkStore& store, const Chain& chain, std::byte* staging, Afterwards afterwards,
          const Visit& visit) {
  for (Link link = chain.head; link.records > 0;) {
    const auto [address, records] = link;
    const bool on_disk = ChunkStore::is_on_disk(address);
    if (on_disk) {
      const std::uint64_t bytes = sizeof(Link) + records * sizeof(SortRecord<Words>);
      store.read(address, {staging, ChunkStore::sealed_bytes(bytes)});
    }
    const std::byte* chunk = on_disk ? staging : store.in_memory(address);
    std::memcpy(&link, chunk, sizeof link);
    visit(std::span(reinterpret_cast<const SortRecord<Words>*>(chunk + sizeof(Link)), records));
    if (afterwards == Afterwards::free) store.give_back(address);
  }
}

/// Calls `function` with `words`, from 1 to 4, as a constant.
template <class Function>
void with_words(int words, const Function& function) {
  if (words == 1) return function(std::integral_constant<std::size_t, 1>{});
  if (words == 2) return function(std::integral_constant<std::size_t, 2>{});
  if (words == 3) return function(std::integral_constant<std::size_t, 3>{});
  function(std::integral_constant<std::size_t, 4>{});
}

}  // namespace outcore
