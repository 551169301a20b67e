/// How a sort of entries divides its memory.
#pragma once

#include "io/entries/entry_source.h"
#include "shuffle/entry_sorter.h"

namespace outcore {

constexpr std::uint64_t largest_chunk_bytes = 256 * kib;

/// A thread waits for each chunk that goes to or from the disk, so large ones are faster there. But
/// it needs one for each bucket.
inline std::uint64_t chunk_bytes_for(std::uint64_t bytes, std::uint64_t room, int workers) {
  static_assert(largest_chunk_bytes <= EntrySource::least_bytes &&
                6 * largest_chunk_bytes <= EntrySorter::least_thread_bytes);
  if (bytes > room / 2 && room / workers >= 32 * mib) return largest_chunk_bytes;
  return room >= 256 * mib ? 128 * kib : 64 * kib;
}

/// A step's workspace: first what its threads read through, then what they sort in.
struct SortMemory {
  int threads;
  std::uint64_t reading;
  std::uint64_t sorting;

  static constexpr std::uint64_t least =
      2 * EntrySource::least_bytes + EntrySorter::least_thread_bytes;

  /// Of `room`, for `bytes` of records.
  SortMemory(std::uint64_t room, std::uint64_t bytes, int workers) {
    constexpr std::uint64_t per_thread = EntrySource::least_bytes + EntrySorter::least_thread_bytes;
    room = std::max(room, least);
    threads = static_cast<int>(
        std::min<std::uint64_t>((room - EntrySource::least_bytes) / per_thread, workers));
    const std::uint64_t spare = room - EntrySource::least_bytes - threads * per_thread;
    reading = round_down(std::min((threads + 1) * EntrySource::least_bytes + spare / 8,
                                  (threads + 1) * EntrySource::ample_bytes),
                         page_bytes);
    const std::uint64_t useful = std::clamp(bytes / 2, 2 * mib, 130 * mib);
    sorting = round_down(std::min(room - reading, threads * useful), page_bytes);
  }
};

}  // namespace outcore
