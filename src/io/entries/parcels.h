/// Shares a reading among its threads. They may run one after another, so none waits for another to
/// start.
#pragma once

#include "io/entries/batch.h"
#include "io/entries/entry_source.h"

namespace outcore::sources {

using Reading = EntrySource::Reading;

/// `body` must not throw.
void run_threads(const Reading& reading, const std::function<void(int thread)>& body);

/// A batch that goes to the reading's sink.
Batch batch_for(const Reading& reading, int thread, std::span<std::byte>& memory, int width);

/// Tells the progress, and gives the caller its chance to stop.
void report(const Reading& reading, std::uint64_t done, std::uint64_t total);

/// Calls `body` for each of `count` parcels, with the batch and the memory of the thread that took
/// it. Of several faults, that of the first parcel is thrown.
void for_each_parcel(
    const Reading& reading, int width, std::uint64_t count,
    const std::function<void(std::uint64_t parcel, Batch&, std::span<std::byte> memory)>& body);

/// For what can only be read in order: the threads take turns to call `fill`, until it returns
/// false, and pass their batches on at the same time. The batches are taken from `memory`.
void take_turns(const Reading& reading, int width, std::span<std::byte> memory,
                const std::function<bool(Batch&)>& fill);

}  // namespace outcore::sources
