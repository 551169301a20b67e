#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <span>

#include "outcore/kernel.h"
#include "support/split_mix.h"
#include "support/units.h"

namespace outcore {

/// The threads that a step of a sort runs on, each with its share of a workspace.
struct SortThreads {
  Workers* workers;
  int count;
  std::span<std::byte> memory;
  std::function<void()> poll;  ///< It may throw.

  std::span<std::byte> memory_of(int thread) const {
    const std::uint64_t each = round_down(memory.size() / count, page_bytes);
    return memory.subspan(thread * each, each);
  }

  /// Calls `work(thread, item)` for each item. After a failure no other starts.
  void deal(std::size_t items, const std::function<void(int, std::size_t)>& work) const {
    std::atomic<std::size_t> next = 0;
    workers->parallel_for(count, [&](Index thread) {
      try {
        for (std::size_t item = 0; (item = next++) < items;) {
          poll();
          work(static_cast<int>(thread), item);
        }
      } catch (...) {
        next = items;
        throw;
      }
    });
  }

  /// Calls `work(thread, first, count)` for stretches that together cover so many `records`.
  void deal_stretches(std::uint64_t records,
                      const std::function<void(int, std::uint64_t, std::uint64_t)>& work) const {
    constexpr std::uint64_t stretch = 1U << 20U;
    deal((records + stretch - 1) / stretch, [&](int thread, std::size_t n) {
      work(thread, n * stretch, std::min(stretch, records - n * stretch));
    });
  }
};

}  // namespace outcore
