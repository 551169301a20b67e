#pragma once

#include <atomic>
#include <functional>
#include <span>

#include "outcore/kernel.h"
#include "support/split_mix.h"
#include "support/units.h"

namespace outcore {

/// The threads that a step of a sort runs on, each with its share of a workspace.
struct SortLanes {
  Workers* workers;
  int count;
  std::span<std::byte> memory;
  std::function<void()> poll;  ///< It may throw.

  std::span<std::byte> memory_of(int lane) const {
    const std::uint64_t each = round_down(memory.size() / count, page_bytes);
    return memory.subspan(lane * each, each);
  }

  /// Calls `work(lane, item)` for each item. After a failure no other starts.
  void deal(std::size_t items, const std::function<void(int, std::size_t)>& work) const {
    std::atomic<std::size_t> next = 0;
    workers->parallel_for(count, [&](Index lane) {
      try {
        for (std::size_t item = 0; (item = next++) < items;) {
          poll();
          work(static_cast<int>(lane), item);
        }
      } catch (...) {
        next = items;
        throw;
      }
    });
  }
};

}  // namespace outcore
