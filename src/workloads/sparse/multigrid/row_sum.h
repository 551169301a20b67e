#pragma once

#include <algorithm>
#include <bit>

#include "workloads/sparse/multigrid/slabs.h"

namespace outcore::sparse {

/// Adds up the terms of one sparse row after another, by their columns, in a hash table. The terms
/// of a column are added in the order in which they come.
class RowSum {
 public:
  /// The workspace for rows of up to that many different columns.
  static Index bytes_for(std::uint64_t longest) {
    return static_cast<Index>(slots_for(longest) * sizeof(Slot) + (longest + 1) * sizeof(Entry));
  }

  RowSum(std::uint64_t longest, std::span<std::byte> workspace)
      : mask_(slots_for(longest) - 1),
        slots_(reinterpret_cast<Slot*>(workspace.data())),
        entries_(reinterpret_cast<Entry*>(slots_ + slots_for(longest))) {
    std::fill_n(slots_, slots_for(longest), Slot{});
    std::fill_n(entries_, longest + 1, Entry{});
  }

  /// Whether a column is new cannot be predicted, so that takes no branch.
  void add(std::uint32_t col, double value) {
    std::uint64_t at = col * 0x9e3779b97f4a7c15U >> 32U & mask_;
    while (is_of_another_column(slots_[at], col)) [[unlikely]] at = (at + 1) & mask_;
    // The difference wraps around for a slot of an earlier row.
    const std::uint64_t place = std::min(slots_[at].number - first_number_, count_);
    count_ += place == count_ ? 1 : 0;
    slots_[at] = {col, static_cast<std::uint32_t>(first_number_ + place)};
    entries_[place] = {col, entries_[place].value + value};
  }

  /// Appends the row to a slab, and starts the next.
  void flush(SlabWriter& writer, bool sorts) {
    const std::span<Entry> row(entries_, count_);
    if (sorts) std::ranges::sort(row, {}, &Entry::col);
    for (Entry& entry : row) writer.append(entry.col, std::exchange(entry.value, 0));
    first_number_ += std::exchange(count_, 0);
    if (first_number_ < 1U << 31U) return;
    std::fill_n(slots_, mask_ + 1, Slot{});
    first_number_ = 1;
  }

 private:
  /// The entries of all rows are numbered, so a slot of an earlier row is free without clearing.
  struct Slot {
    std::uint32_t col = 0;
    std::uint32_t number = 0;
  };
  struct Entry {
    std::uint32_t col;
    double value;
  };

  bool is_of_another_column(Slot slot, std::uint32_t col) const {
    const std::uint64_t is_of_this_row = (first_number_ - 1 - slot.number) >> 32U;
    return ((slot.col ^ col) & is_of_this_row) != 0;
  }

  static std::uint64_t slots_for(std::uint64_t longest) {
    return std::bit_ceil(std::max<std::uint64_t>(longest + longest / 2, 2048));
  }

  std::uint64_t mask_;
  Slot* slots_;
  Entry* entries_;
  std::uint64_t first_number_ = 1;
  std::uint64_t count_ = 0;
};

/// The same sums in the same order, several times as fast, where all columns lie in a short range.
class DenseRowSum {
 public:
  static Index bytes_for(Index columns) { return 16 * (columns + 1); }

  DenseRowSum(Index first, Index columns, std::span<std::byte> workspace)
      : first_(static_cast<std::uint32_t>(first)),
        values_(reinterpret_cast<double*>(workspace.data())),
        last_rows_(reinterpret_cast<std::uint32_t*>(values_ + columns)),
        places_(last_rows_ + columns) {
    std::fill_n(values_, columns, 0);
    std::fill_n(last_rows_, columns, 0);
  }

  void add(std::uint32_t col, double value) {
    const std::uint32_t place = col - first_;
    values_[place] += value;
    places_[count_] = place;
    count_ += std::exchange(last_rows_[place], row_) != row_ ? 1 : 0;
  }

  void flush(SlabWriter& writer, bool sorts) {
    const std::span<std::uint32_t> row(places_, std::exchange(count_, 0));
    if (sorts) std::ranges::sort(row);
    for (const std::uint32_t place : row)
      writer.append(first_ + place, std::exchange(values_[place], 0));
    ++row_;
  }

 private:
  std::uint32_t first_;
  double* values_;
  std::uint32_t* last_rows_;  ///< The last row that had a term in each column.
  std::uint32_t* places_;     ///< Of this row's columns.
  std::uint32_t row_ = 1;
  std::size_t count_ = 0;
};

}  // namespace outcore::sparse
