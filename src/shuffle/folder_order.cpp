#include "shuffle/folder_order.h"

namespace outcore {

FolderOrder find_order(const CsrFolder& folder, std::uint64_t entries, bool is_graph,
                       const SortThreads& threads) {
  std::atomic<bool> sorted = true;
  std::atomic<std::uint64_t> imbalance = 0;
  threads.deal_stretches(entries, [&](int thread, std::uint64_t first, std::uint64_t count) {
    if (!sorted) return;
    std::uint64_t least = 0;
    if (first > 0) {
      folder.visit(first - 1, 1, threads.memory_of(thread), [&](const Entries& before) {
        least = (before.rows[0] << 32U | before.cols[0]) + 1;
      });
    }
    folder.visit(first, count, threads.memory_of(thread), [&](const Entries& some) {
      std::uint64_t sum = 0;
      for (Index n = 0; n < some.count; ++n) {
        const std::uint64_t key = some.rows[n] << 32U | some.cols[n];
        if (key < std::exchange(least, key + 1)) sorted = false;
        if (is_graph) sum += imbalance_of(some.rows[n], some.cols[n]);
      }
      imbalance += sum;
    });
  });
  return {sorted, is_graph && imbalance == 0};
}

}  // namespace outcore
