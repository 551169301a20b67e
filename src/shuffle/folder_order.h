#pragma once

#include "io/entries/entry_source.h"
#include "shuffle/sort_threads.h"

namespace outcore {

struct FolderOrder {
  bool is_sorted = false;     ///< By row and then by column, with each place once.
  bool is_symmetric = false;  ///< Its pattern. This is found only for a graph that is sorted.
};

/// Reads a folder of `entries`, up to the first that is out of order.
FolderOrder find_order(const CsrFolder& folder, std::uint64_t entries, bool is_graph,
                       const SortThreads& threads);

}  // namespace outcore
