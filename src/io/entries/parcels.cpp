#include "io/entries/parcels.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>

namespace outcore::sources {

void run_threads(const Reading& reading, const std::function<void(int thread)>& body) {
  if (reading.threads == 1) return body(0);
  reading.workers->parallel_for(reading.threads,
                                [&](Index thread) { body(static_cast<int>(thread)); });
}

Batch batch_for(const Reading& reading, int thread, std::span<std::byte>& memory, int width) {
  return {memory, width,
          [&reading, thread](const Entries& entries) { reading.sink(thread, entries); }};
}

void report(const Reading& reading, std::uint64_t done, std::uint64_t total) {
  if (reading.poll) reading.poll();
  if (!reading.progress) return;
  reading.progress(done >= total ? 1 : static_cast<double>(done) / static_cast<double>(total));
}

void for_each_parcel(
    const Reading& reading, int width, std::uint64_t count,
    const std::function<void(std::uint64_t parcel, Batch&, std::span<std::byte> memory)>& body) {
  const std::uint64_t share = std::min(
      round_down(reading.memory.size() / reading.threads, page_bytes), EntrySource::ample_bytes);
  std::atomic<std::uint64_t> next = 0;
  std::atomic<std::uint64_t> done = 0;
  std::mutex mutex;
  std::uint64_t first_failed = count;
  std::exception_ptr failure;
  run_threads(reading, [&](int thread) {
    std::uint64_t parcel = 0;
    try {
      std::span<std::byte> memory = reading.memory.subspan(thread * share, share);
      Batch batch = batch_for(reading, thread, memory, width);
      while ((parcel = next++) < count) {
        body(parcel, batch, memory);
        batch.flush();
        report(reading, ++done, count);
      }
    } catch (...) {
      next = count;
      const std::lock_guard lock(mutex);
      if (parcel > first_failed) return;
      first_failed = parcel;
      failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

void take_turns(const Reading& reading, int width, std::span<std::byte> memory,
                const std::function<bool(Batch&)>& fill) {
  std::mutex mutex;
  bool more = true;
  std::exception_ptr failure;
  run_threads(reading, [&](int thread) {
    std::unique_lock lock(mutex);
    try {
      std::span<std::byte> own = memory.subspan(thread * Batch::bytes);
      Batch batch = batch_for(reading, thread, own, width);
      while (more) {
        more = fill(batch);
        lock.unlock();
        batch.flush();
        lock.lock();
      }
    } catch (...) {
      if (!lock.owns_lock()) lock.lock();
      more = false;
      if (!failure) failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace outcore::sources
