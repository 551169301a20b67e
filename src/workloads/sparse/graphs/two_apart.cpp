/// A narrow window has a word of bits for each column. A vertex with many neighbours needs as many
/// colours, and so would take a pass for each few of them. But then most of those words are empty.
/// A wide window therefore keeps only the others, in a hash table, and is as wide as that allows.

#include "workloads/sparse/graphs/two_apart.h"

#include <bit>

#include "support/split_mix.h"
#include "workloads/sparse/graphs/whole_rows.h"

namespace outcore::sparse {
namespace {

/// 128 colours.
struct ColorSet {
  static constexpr Shade capacity = 128;
  std::uint64_t low;
  std::uint64_t high;

  void add(ColorSet other) { *this = {low | other.low, high | other.high}; }
  bool is_full() const { return (low & high) == UINT64_MAX; }
  Shade first_free() const {
    return low != UINT64_MAX ? std::countr_one(low) : 64 + std::countr_one(high);
  }
  static ColorSet of(Shade n) {
    return {std::uint64_t{n < 64} << n % 64, std::uint64_t{n >= 64} << n % 64};
  }
};

/// The columns of a row.
struct Conflicts {
  const WholeRows& rows;
  Vertex row;
  bool has_diagonal;

  /// Until `visit` returns false.
  template <class Visit>
  void for_each(const Visit& visit) const {
    bool goes_on = true;
    rows.for_each_neighbour(row, [&](Vertex column) { return goes_on = visit(column); });
    if (goes_on && has_diagonal) visit(row);
  }
};

class NarrowWindow {
 public:
  static Index bytes_for(Index columns) { return columns * Index{sizeof(ColorSet)}; }

  /// `load` counts the words that a wide window would have taken, at most.
  NarrowWindow(std::byte* block, std::uint64_t& load)
      : sets_(reinterpret_cast<ColorSet*>(block)), load_(load) {}

  /// Takes the first colour of the window that is free, if there is one.
  std::optional<Shade> take(const Conflicts& columns) {
    ColorSet taken{};
    columns.for_each([&](Vertex column) { return taken.add(sets_[column]), !taken.is_full(); });
    if (taken.is_full()) return std::nullopt;
    const ColorSet own = ColorSet::of(taken.first_free());
    std::uint64_t count = 0;
    columns.for_each([&](Vertex column) { return sets_[column].add(own), ++count, true; });
    load_ += count;
    return taken.first_free();
  }

 private:
  ColorSet* sets_;
  std::uint64_t& load_;
};

class WideWindow {
 public:
  static Index bytes_for(Index columns) {
    return slots_for(columns) * Index{sizeof(Slot)} + 4 * floors_for(columns);
  }
  /// Beyond that load, it has overflowed, and takes no more colours.
  static std::uint64_t most_load(Index columns) { return slots_for(columns) / 4 * 3; }

  WideWindow(std::byte* block, std::uint64_t& load, Index columns, Shade width)
      : slots_(reinterpret_cast<Slot*>(block)),
        slot_count_(slots_for(columns)),
        floors_(reinterpret_cast<Shade*>(slots_ + slot_count_), floors_for(columns)),
        words_(width / 64),
        load_(load),
        most_load_(most_load(columns)) {}

  std::optional<Shade> take(const Conflicts& columns) {
    for (Shade word = 0; word < words_ && load_ <= most_load_;) {
      std::uint64_t taken = 0;
      Shade next = word + 1;
      columns.for_each([&](Vertex column) {
        const bool is_below = column < floors_.size() && word < floors_[column];
        if (is_below) next = floors_[column];
        taken |= is_below ? UINT64_MAX : find(column, word).bits;
        return taken != UINT64_MAX;
      });
      if (taken != UINT64_MAX) {
        columns.for_each([&](Vertex column) { return add(column, word, ~taken & (taken + 1)); });
        return 64 * word + std::countr_one(taken);
      }
      word = next;
    }
    return std::nullopt;
  }

 private:
  struct Slot {
    std::uint64_t key;
    std::uint64_t bits;  ///< None in a slot that is empty.
  };

  static Index slots_for(Index columns) { return std::max<Index>(columns / 16 * 15, 1 << 16); }
  static Index floors_for(Index columns) { return columns / 4 + 1024; }

  /// The slot of that word, or the empty one where it belongs.
  Slot& find(Vertex column, Shade word) const {
    const std::uint64_t key = std::uint64_t{column} << 32U | word;
    std::uint64_t place = (scramble(key) >> 32U) * slot_count_ >> 32U;
    while (slots_[place].bits != 0 && slots_[place].key != key)
      place = place + 1 < slot_count_ ? place + 1 : 0;
    return slots_[place];
  }

  bool add(Vertex column, Shade word, std::uint64_t bit) {
    Slot& slot = find(column, word);
    load_ += slot.bits == 0 ? 1 : 0;
    slot = {std::uint64_t{column} << 32U | word, slot.bits | bit};
    if (slot.bits == UINT64_MAX && column < floors_.size()) {
      while (find(column, floors_[column]).bits == UINT64_MAX) ++floors_[column];
    }
    return load_ <= most_load_;
  }

  Slot* slots_;
  std::uint64_t slot_count_;
  /// For the columns with the most rows: how many of their first words are full.
  std::span<Shade> floors_;
  Shade words_;
  std::uint64_t& load_;
  std::uint64_t most_load_;
};

/// Returns whether any row must wait. A shade beyond `base` is left from a pass that overflowed.
template <class Window>
bool color_rows(const WholeRows& rows, bool has_diagonal, Shade base, Shade* shades,
                Window window) {
  bool waits = false;
  for (Index row = rows.begin(); row < rows.end(); ++row) {
    if (shades[row] != 0 && shades[row] <= base) continue;
    const std::optional<Shade> free = window.take({rows, static_cast<Vertex>(row), has_diagonal});
    shades[row] = free ? 1 + base + *free : 0;
    waits = waits || !free;
  }
  return waits;
}

/// In whole words. A wide window that is not much wider is slower than a narrow one.
Shade as_width(double colors) {
  return colors < 4 * ColorSet::capacity ? ColorSet::capacity
                                         : static_cast<Shade>(std::min(colors, 0x1p31)) / 64 * 64;
}

}  // namespace

Index color_two_apart(const GraphJob& job, const SparseMatrix& matrix, const Matrix<Shade>& shades,
                      bool has_diagonal) {
  const Index columns = matrix.blocking.size.cols;
  const std::size_t pieces = matrix.pieces.size();
  // For each piece, whether it has rows that wait. Then the window's load.
  std::vector<std::uint64_t> status(pieces + 1);
  for (std::size_t n = 0; n < pieces; ++n) status[n] = WholeRows::has_any(matrix.pieces[n]) ? 1 : 0;
  Shade base = 0;
  Shade width = ColorSet::capacity;
  Index passes = 0;
  for (; std::count(status.begin(), status.end() - 1, 1) > 0; ++passes) {
    const bool is_wide = width > ColorSet::capacity;
    const auto sets = job.one_block<std::byte>(is_wide ? WideWindow::bytes_for(columns)
                                                       : NarrowWindow::bytes_for(columns));
    const auto report = job.one_block<std::uint64_t>(std::ssize(status));
    const auto color = [&](std::size_t n, const WholeRows& rows, Shade* to, std::byte* block,
                           std::uint64_t* words) {
      std::uint64_t& load = words[pieces];
      words[n] = is_wide ? color_rows(rows, has_diagonal, base, to,
                                      WideWindow(block, load, columns, width))
                         : color_rows(rows, has_diagonal, base, to, NarrowWindow(block, load));
    };
    std::vector<std::uint64_t> after(status.size());
    job.run("colouring", [&](Graph& graph) {
      graph.discard(sets);
      graph.discard(report);
      for (std::size_t n = 0; n < pieces; ++n) {
        if (status[n] == 0) continue;
        graph
            .task("colour", read(WholeRows::blocks_of(matrix, matrix.pieces[n])),
                  update(shades(0, 0)), update(sets(0, 0)), update(report(0, 0)))
            .near(matrix.position_of(matrix.pieces[n].strip))
            .cpu([&, n](auto blocks, View<Shade> to, View<std::byte> block,
                        View<std::uint64_t> words) {
              color(n, {matrix.pieces[n], blocks}, to.data, block.data, words.data);
            });
      }
      graph.fetch(report(0, 0), after.data());
    });
    const std::uint64_t load = after[pieces];
    const std::uint64_t most_load = WideWindow::most_load(columns);
    if (is_wide && load > most_load) {
      width = as_width(width / 4.0);
      continue;
    }
    status = std::move(after);
    base += width;
    width = as_width(0.8 * width * static_cast<double>(most_load) / static_cast<double>(load + 1));
  }
  return passes;
}

}  // namespace outcore::sparse
