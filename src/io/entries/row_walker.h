#pragma once

#include "io/entries/array_stream.h"

namespace outcore::sources {

/// Turns the `indptr` of a compressed matrix into the row of each entry, and checks what it passes.
class RowWalker {
 public:
  /// Walks from row `first` to row `end`, of a matrix with `entries`. `memory` is at least that of
  /// an `ArrayStream` and a page. `poll` is called in long stretches of empty rows.
  RowWalker(const StoredArray& indptr, Index first, Index end, std::uint64_t entries,
            std::span<std::byte> memory, std::function<void()> poll = {});

  /// Throws unless `pointer` can be element `row` of `indptr`, whatever its neighbours are.
  static void check(const StoredArray& indptr, Index row, std::uint64_t pointer,
                    std::uint64_t entries);

  /// The rows of `count` entries from `first` on. Calls must not go back.
  void rows_of(std::uint64_t first, Index count, std::uint64_t* rows);
  /// Checks the rows that are left.
  void finish();

 private:
  void advance();
  void refill();

  std::uint64_t* held_;
  ArrayStream stream_;
  Index end_;
  std::uint64_t entries_;
  std::function<void()> poll_;
  Index next_held_ = 0;
  Index count_held_ = 0;
  Index row_;  ///< The row that ends at `row_end_`.
  std::uint64_t row_end_ = 0;
};

}  // namespace outcore::sources
