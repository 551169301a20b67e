#pragma once

#include <atomic>
#include <functional>
#include <span>

#include "machine/units.h"
#include "outcore/kernel.h"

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

/// The finaliser of SplitMix64 (Steele, Lea and Flood, OOPSLA 2014).
constexpr std::uint64_t scramble(std::uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9U;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111ebU;
  return x ^ (x >> 31U);
}

/// Its sum over the places of a pattern is zero if that is symmetric, and otherwise almost never.
constexpr std::uint64_t imbalance_of(std::uint64_t row, std::uint64_t col) {
  return scramble(row << 32U | col) - scramble(col << 32U | row);
}

}  // namespace outcore
