#include "io/entries/row_walker.h"

#include <fmt/core.h>

#include <algorithm>

#include "io/entries/sources.h"

namespace outcore::sources {
namespace {

constexpr Index most_held = page_bytes / sizeof(std::uint64_t);

}  // namespace

RowWalker::RowWalker(const StoredArray& indptr, Index first, Index end, std::uint64_t entries,
                     std::span<std::byte> memory, std::function<void()> poll)
    : held_(carve_array<std::uint64_t>(memory, most_held)),
      stream_(indptr, first, end - first + 1, memory),
      end_(end),
      entries_(entries),
      poll_(std::move(poll)),
      row_(first - 2) {
  stream_.start_gently();
  advance();
}

void RowWalker::check(const StoredArray& indptr, Index row, std::uint64_t pointer,
                      std::uint64_t entries) {
  const bool last = static_cast<std::uint64_t>(row) + 1 == indptr.elements();
  if (row == 0 && pointer != 0) {
    indptr.refuse_element(0, fmt::format("is {}, but must be 0", indptr.show(pointer)));
  }
  if (pointer > entries || (last && pointer != entries)) {
    indptr.refuse_element(
        row, fmt::format("is {}, but must be {}the number of indices, {}", indptr.show(pointer),
                         last ? "" : "from 0 to ", entries));
  }
}

void RowWalker::refill() {
  const auto first = static_cast<Index>(stream_.position());
  if (first > end_) refuse(stream_.array().name, "it was changed during the run");
  if (poll_) poll_();
  next_held_ = 0;
  count_held_ = std::min(most_held, end_ + 1 - first);
  stream_.read_integers(count_held_, held_);
  check(stream_.array(), first, held_[0], entries_);
  std::uint64_t before = row_end_;
  for (Index i = 0; i < count_held_; before = held_[i++]) {
    if (held_[i] > entries_) check(stream_.array(), first + i, held_[i], entries_);
    if (held_[i] >= before) continue;
    stream_.array().refuse_element(
        first + i, fmt::format("is {}, after {}; row pointers must never fall", held_[i], before));
  }
  check(stream_.array(), first + count_held_ - 1, before, entries_);
}

inline void RowWalker::advance() {
  if (next_held_ == count_held_) refill();
  row_end_ = held_[next_held_++];
  ++row_;
}

void RowWalker::rows_of(std::uint64_t first, Index count, std::uint64_t* rows) {
  constexpr Index short_row = 8;
  for (Index done = 0; done < count;) {
    while (row_end_ <= first + done) advance();
    const auto row = static_cast<std::uint64_t>(row_);
    const Index stop = std::min(count, static_cast<Index>(row_end_ - first));
    // Writing past a short row's end is cheaper than guessing where its loop stops.
    if (done + short_row <= count) {
      std::fill_n(rows + done, short_row, row);
      done += short_row;
    }
    for (; done < stop; ++done) rows[done] = row;
    done = stop;
  }
}

void RowWalker::finish() {
  while (row_ + 1 < end_) advance();
  stream_.finish();
}

}  // namespace outcore::sources
