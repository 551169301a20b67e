#include "workloads/multifrontal/analysis/entries.h"

#include <fmt/core.h>

#include <numeric>

#include "outcore/error.h"
#include "support/numbers.h"

namespace outcore::multifrontal {
namespace {

/// Stores those that are not zero from `end` on, and counts them in the `lengths` of their rows.
template <class T>
void append_entries(const SparseFile& file, const Entries& some, Index* lengths, Row* columns,
                    T* values, Index& end) {
  for (Index n = 0; n < some.count; ++n) {
    T value = some.width == 0 ? 1 : some.values[n * some.width];
    if constexpr (!is_real<T>) value.imag(some.width == 2 ? some.values[2 * n + 1] : 0);
    if (value == T{}) continue;
    if (!is_finite(value)) {
      throw Error(
          ErrorKind::bad_input,
          fmt::format("{}: the entry at row {}, column {} is too large for double precision",
                      file.name, some.rows[n] + file.header().first_index,
                      some.cols[n] + file.header().first_index));
    }
    ++lengths[some.rows[n]];
    columns[end] = static_cast<Row>(some.cols[n]);
    values[end++] = value;
  }
}

/// Calls `visit(row, position, number)` for each entry that the factors take from A.
template <class Visit>
void for_each_placed_entry(const Pattern& a, const Position* positions, bool is_symmetric,
                           const Visit& visit) {
  for (Row i = 0; i < a.order; ++i) {
    for (Index n = a.starts[i]; n < a.starts[i + 1]; ++n) {
      const Position at{positions[i].row, positions[a.columns[n]].column};
      if (!is_symmetric || at.row >= at.column) visit(i, at, n);
    }
  }
}

/// `firsts` are the lowest positions of some pieces, and `count` is how many they have in all.
template <class T>
void add_dealing_task(Graph& graph, const StoredMatrix& a, const Outline& outline,
                      const List<Index>& cursors, const std::vector<Block<Word>>& blocks,
                      std::vector<Index> firsts, Index count) {
  graph
      .task("deal entries", read(a.starts.block()), read(a.columns.block()), read(a.values<T>()),
            read(a.scales.block()), read(a.positions.block()), read(cursors.block()), write(blocks),
            scratch<PlacedEntry<T>*>(count))
      .for_host()
      .cpu([&outline, firsts = std::move(firsts), count](auto starts, auto columns, auto values,
                                                         auto scales, auto positions, auto offsets,
                                                         Views<Word> pieces, auto ends) {
        const Index lowest = firsts[0];
        for (Index n = 0, piece = 0; n < count; ++n) {
          if (piece + 1 < pieces.size() && firsts[piece + 1] == lowest + n) ++piece;
          ends[n] = records_in<PlacedEntry<T>>(pieces[piece]).data() + offsets.data[lowest + n];
        }
        const auto deal = [&](Row i, Position at, Index n) {
          const Index pivot = std::min(at.row, at.column) - lowest;
          if (pivot < 0 || pivot >= count) return;
          *ends[pivot]++ = {
              at.row, at.column,
              values.data[n] * scales.data[i].row * scales.data[columns.data[n]].column};
        };
        for_each_placed_entry({outline.order, starts.data, columns.data}, positions.data,
                              outline.is_symmetric(), deal);
      });
}

}  // namespace

template <class T>
void record_compression(Graph& graph, const SparseFile& file, const SortedEntries& entries,
                        const StoredMatrix& a) {
  graph
      .task("compress", read(entries.held()), write(a.starts.block()), write(a.columns.block()),
            write(a.values<T>()), scratch<std::byte>(SortedEntries::staging_bytes))
      .for_host()
      .cpu([&](auto held, View<Index> starts, View<Row> columns, View<T> values, auto staging) {
        std::fill_n(starts.data, starts.cols, 0);
        Index end = 0;
        entries.visit(0, entries.count, {held, staging}, [&](const Entries& some) {
          append_entries(file, some, starts.data + 1, columns.data, values.data, end);
        });
        std::partial_sum(starts.data, starts.data + starts.cols, starts.data);
      });
}

void record_counting(Graph& graph, const StoredMatrix& a, Outline& outline,
                     const List<Index>& cursors) {
  graph
      .task("count entries", read(a.starts.block()), read(a.columns.block()),
            read(a.positions.block()), write(cursors.block()))
      .for_host()
      .cpu([&outline](auto starts, auto columns, auto positions, View<Index> counts) {
        std::fill_n(counts.data, outline.order, 0);
        for_each_placed_entry(
            {outline.order, starts.data, columns.data}, positions.data, outline.is_symmetric(),
            [&](Row, Position at, Index) { ++counts.data[std::min(at.row, at.column)]; });
        for (const Unit& unit : outline.units) {
          for (Stretch& piece :
               std::span(outline.stretches).subspan(unit.first_stretch, unit.pivot_stretches)) {
            for (Index& count : std::span(counts.data + piece.lowest, piece.count))
              piece.entries += std::exchange(count, piece.entries);
          }
        }
      });
}

void record_dealing(Graph& graph, const StoredMatrix& a, const Outline& outline,
                    const List<Index>& cursors, const Ragged<Word>& entries) {
  const std::vector<Index> firsts = outline.for_pieces([](auto& piece) { return piece.lowest; });
  const Index batch_words = std::max<Index>(outline.nonzeros / 2, mib / 4);
  for (Index begin = 0, end = 0; begin < std::ssize(firsts); begin = end) {
    std::vector<Block<Word>> blocks;
    for (Index words = 0; end < std::ssize(firsts) && words < batch_words; ++end)
      words += std::max<Index>(blocks.emplace_back(entries[end]).extent.rows, page_bytes / 8);
    const Index count = (end < std::ssize(firsts) ? firsts[end] : outline.order) - firsts[begin];
    with_wide_scalar(outline.is_complex, [&]<class T>(T) {
      add_dealing_task<T>(graph, a, outline, cursors, blocks,
                          std::vector(firsts.begin() + begin, firsts.begin() + end), count);
    });
  }
}

#define INSTANTIATE(T)                                                                 \
  template void record_compression<T>(Graph&, const SparseFile&, const SortedEntries&, \
                                      const StoredMatrix&);
OUTCORE_FOR_EACH_WIDE_SCALAR(INSTANTIATE)
#undef INSTANTIATE

}  // namespace outcore::multifrontal
