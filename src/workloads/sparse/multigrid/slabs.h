/// The matrices from which the levels of multigrid are made. They are real, and are cut into
/// *slabs* of equally many whole rows. A slab is one block, in compressed rows.
///
/// How many entries a slab has shows only when it is computed. So a few slabs are counted first,
/// the blocks are sized by those, and a slab that overflows its block is computed again.
#pragma once

#include <bitset>
#include <functional>
#include <optional>

#include "outcore/array.h"
#include "outcore/graph.h"
#include "support/division.h"

namespace outcore::sparse {

/// What the host knows of a slab.
struct SlabSummary {
  /// The columns are divided into this many equal stretches.
  static constexpr std::size_t stretches = 2048;

  std::uint64_t entries = 0;
  std::uint64_t longest_row = 0;
  Index first_column = 0;
  Index end_column = 0;          ///< All its entries lie between these two.
  std::bitset<stretches> reach;  ///< The stretches in which it has entries.
};

/// The start of a slab's block. The offsets of the rows follow, and then the columns and values.
struct SlabHeader {
  Index first;  ///< Its first row.
  Index rows;
  std::uint64_t capacity;

  std::size_t bytes_before_values() const {
    return sizeof(SlabHeader) + (rows + 2 + capacity) / 2 * 8;
  }
  std::size_t bytes() const { return bytes_before_values() + 8 * capacity; }
};

/// A slab as kernels see it. Rows count from its first, and columns are those of the matrix.
struct SlabView {
  SlabView() = default;
  explicit SlabView(View<const std::byte> block);

  /// Calls `visit(column, value)` for the entries of a row.
  template <class Visit>
  void for_each_in(Index row, const Visit& visit) const {
    for (std::size_t n = offsets[row], end = offsets[row + 1]; n < end; ++n)
      visit(cols[n], values[n]);
  }
  Index length_of(Index row) const { return offsets[row + 1] - offsets[row]; }

  Index first = 0;
  Index rows = 0;
  const std::uint32_t* offsets = nullptr;
  const std::uint32_t* cols = nullptr;
  const double* values = nullptr;
};

/// Fills a slab row by row. Entries beyond its capacity are only counted.
class SlabWriter {
 public:
  SlabWriter(const SlabHeader& header, Index columns, std::byte* block);

  void append(std::uint32_t col, double value) {
    reached_[col >> shift_] = true;
    if (count_ < capacity_) {
      cols_[count_] = col;
      values_[count_] = value;
    }
    ++count_;
  }
  /// Ends all rows before this one.
  void go_to(Index row) {
    while (row_ < row) offsets_[++row_] = static_cast<std::uint32_t>(count_);
  }

  /// In place of those two, for entries that come in any order of rows. `for_each_entry(visit)`
  /// calls `visit(row, column, value)` for each, and is called twice.
  template <class ForEach>
  void scatter(const ForEach& for_each_entry) {
    std::fill_n(offsets_, rows_ + 1, 0);
    for_each_entry([&](Index row, std::uint32_t col, double) {
      ++offsets_[row + 1];
      reached_[col >> shift_] = true;
    });
    for (; row_ < rows_; ++row_)
      count_ += std::exchange(offsets_[row_ + 1], static_cast<std::uint32_t>(count_));
    if (count_ > capacity_) return;
    for_each_entry([&](Index row, std::uint32_t col, double value) {
      const std::uint32_t place = offsets_[row + 1]++;
      cols_[place] = col;
      values_[place] = value;
    });
  }

  Index first() const { return first_; }
  Index rows() const { return rows_; }
  /// Ends the last row. The length of the longest is right only if the slab has not overflowed.
  SlabSummary finish();

 private:
  Index first_;
  Index rows_;
  std::uint64_t capacity_;
  Index shift_;
  std::uint32_t* offsets_;
  std::uint32_t* cols_;
  double* values_;
  Index row_ = 0;
  std::uint64_t count_ = 0;
  std::array<bool, SlabSummary::stretches> reached_{};
};

struct Slab {
  Array owner;
  Block<std::byte> block;
  SlabSummary summary;
};

struct SlabMatrix {
  Extent size;
  Index height = 1;  ///< Of each slab but the last.
  std::vector<Slab> slabs = {};

  Index count() const { return divide_up(size.rows, height); }
  std::uint64_t entries() const;
  std::uint64_t longest_row() const;
  /// For `Task::near`.
  double position_of(Index slab) const {
    return (static_cast<double>(slab) + 0.5) / static_cast<double>(count());
  }
  /// With the columns cut into groups of `width`, the groups in which a slab may have entries.
  std::vector<Index> reach_of(Index slab, Index width) const;
};

/// What all steps of the set-up share.
struct SetupContext {
  Runtime& runtime;
  std::uint64_t slab_entries;  ///< About how many a slab should have.
  std::uint64_t source_bytes;  ///< What a task may take at once of its `sources`.
  std::uint64_t heap_bytes;    ///< What the host holds meanwhile.

  /// Runs the graph that `record` makes.
  void run(const std::function<void(Graph&)>& record) const;
  /// Blocks of these sizes.
  Array declare(const std::vector<Index>& bytes) const;
};

/// Any block, for a task that takes blocks of several types in one list.
template <class T>
Block<std::byte> untyped(const Block<T>& block) {
  return {static_cast<const detail::BlockRef&>(block), block.extent};
}

/// The operands of the task that makes a slab.
struct SlabInputs {
  std::vector<Block<std::byte>> own;
  /// Blocks of `SetupContext::declare`, which may be too many for one task. They are then taken in
  /// *rounds*, each of which adds to what the round before has made of the slab.
  std::vector<Block<std::byte>> sources = {};
  double weight = 1;  ///< The slab's entries are expected in proportion to this.
  Index workspace_bytes = 0;
};

/// The same, as its kernel gets them.
struct SlabViews {
  Views<const std::byte> own;
  Views<const std::byte> sources;  ///< Those of this round.
  std::optional<SlabView> so_far;
  std::span<std::byte> workspace;
};

struct SlabRecipe {
  const char* name;
  Extent size;
  Index height;
  std::function<SlabInputs(Index slab)> inputs;
  /// Its result must not depend on how the sources are divided among the rounds.
  std::function<void(const SlabViews&, SlabWriter&)> fill;
};

/// Runs the graphs that make a matrix. There is none if it would have more than `most_entries`.
std::optional<SlabMatrix> make_slabs_within(const SetupContext& context, const SlabRecipe& recipe,
                                            std::uint64_t most_entries);
SlabMatrix make_slabs(const SetupContext& context, const SlabRecipe& recipe);

}  // namespace outcore::sparse
