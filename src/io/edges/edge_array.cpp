#include "io/edges/edge_array.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <cmath>

#include "io/edges/edge_lines.h"
#include "io/entries/sources.h"

namespace outcore::sources {
namespace {

/// Reads a range of edges. `T` is `double` or, for integers of any kind, `std::uint64_t`.
template <class T>
class EdgeRange {
 public:
  EdgeRange(const EdgeArray& edges, EntryValues values, unsigned earlier_marks)
      : array_(edges.array),
        edges_(edges.edges()),
        columns_(edges.fields()),
        picks_{static_cast<Index>(edges.columns.source), static_cast<Index>(edges.columns.target),
               static_cast<Index>(edges.columns.value.value_or(0))},
        by_columns_(array_.npy.fortran_order != edges.is_transposed),
        is_signed_(array_.npy.type.kind != ElementType::Kind::natural),
        has_values_(edges.columns.value && values != EntryValues::ignored),
        lengths_(values == EntryValues::lengths),
        top_bit_clashes_((earlier_marks & (is_signed_ ? Tally::huge_id : Tally::negative_id)) !=
                         0) {}

  /// Returns the marks.
  unsigned read(Index first, Index end, Batch& batch, std::span<std::byte> memory) {
    held_ = carve_array<T>(memory, Batch::capacity * columns_);
    const Index count_of_streams = !by_columns_ ? 1 : has_values_ ? 3 : 2;
    const Index per_edge = by_columns_ ? 1 : columns_;
    const std::uint64_t share = memory.size() / count_of_streams;
    std::vector<ArrayStream> streams;
    for (Index n = 0; n < count_of_streams; ++n) {
      streams.emplace_back(array_, by_columns_ ? element(first, n) : first * columns_,
                           (end - first) * per_edge, carve(memory, share));
    }
    for (first_ = first; first_ < end; first_ += count_) {
      count_ = piece_of(end - first_);
      for (Index n = 0; n < std::max(count_of_streams, per_edge); ++n) {
        ArrayStream& stream = streams[by_columns_ ? n : 0];
        if constexpr (std::is_integral_v<T>) {
          stream.read_integers(count_, held_ + n * count_);
        } else {
          stream.read_any_values(count_, held_ + n * count_);
        }
      }
      for (Index i = 0; i < count_; ++i) batch.put(i, {id(i, 0), id(i, 1), value(i)});
      batch.count = count_;
      batch.flush();
    }
    for (ArrayStream& stream : streams) stream.finish();
    return bits_ >> 63 == 0 ? 0U : unsigned{is_signed_ ? Tally::negative_id : Tally::huge_id};
  }

 private:
  /// Here and below, `column` 0 is the source, 1 the target and 2 the value.
  Index element(Index edge, Index column) const {
    return by_columns_ ? picks_[column] * edges_ + edge : edge * columns_ + picks_[column];
  }
  T held(Index i, Index column) const {
    return held_[by_columns_ ? column * count_ + i : i * columns_ + picks_[column]];
  }

  std::uint64_t id(Index i, Index column) {
    const T given = held(i, column);
    std::uint64_t bits = 0;
    if constexpr (std::is_integral_v<T>) {
      bits = given;
    } else {
      if (!(std::abs(given) < 0x1p53) || given != static_cast<T>(static_cast<Index>(given))) {
        array_.refuse_element(
            element(first_ + i, column),
            fmt::format("is {}, but a vertex id must be a whole number below 2^53", given));
      }
      bits = static_cast<std::uint64_t>(static_cast<Index>(given));
    }
    if (top_bit_clashes_ && bits >> 63 != 0) {
      array_.refuse_element(element(first_ + i, column),
                            fmt::format("is {}: {}", array_.show(bits), ids_need_65_bits));
    }
    bits_ |= bits;
    return bits;
  }

  double value(Index i) const {
    if (!has_values_) return 1;
    const T given = held(i, 2);
    if constexpr (std::is_integral_v<T>) {
      if (is_signed_) return static_cast<double>(static_cast<std::int64_t>(given));
    } else {
      if (!std::isfinite(given)) array_.check_value(element(first_ + i, 2), given, lengths_);
    }
    return static_cast<double>(given);
  }

  const StoredArray& array_;
  Index edges_;
  Index columns_;
  std::array<Index, 3> picks_;
  bool by_columns_;
  bool is_signed_;
  bool has_values_;
  bool lengths_;
  bool top_bit_clashes_;
  T* held_ = nullptr;  ///< The elements of `count_` edges from `first_` on.
  Index first_ = 0;
  Index count_ = 0;
  std::uint64_t bits_ = 0;
};

}  // namespace

EdgeArray::EdgeArray(StoredArray stored, const GraphInput& input) : array(std::move(stored)) {
  constexpr Index most_fields = 16;
  const std::vector<Index>& shape = array.npy.shape;
  const bool has_two_long_rows = shape.size() == 2 && shape[0] == 2 && shape[1] > 3;
  is_transposed =
      input.format == GraphFormat::edge_rows ||
      (input.format == GraphFormat::automatic && input.columns.empty() && has_two_long_rows);
  if (shape.size() != 2 || fields() < 2 || fields() > (input.columns.empty() ? 3 : most_fields)) {
    refuse(array.name, fmt::format("its shape is ({}), but an edge list has 2 or 3 columns; "
                                   "--columns chooses among up to {}, "
                                   "and --format edge-rows reads 2 or 3 rows",
                                   fmt::join(shape, ", "), most_fields));
  }
  if (!array.npy.type.is_integer() && array.npy.type.kind != ElementType::Kind::real) {
    refuse(array.name, "an edge list must hold integers or real numbers");
  }
  if (fields() == 3) columns = {0, 1, 2, GraphTraits::Values::lengths};
  if (!input.columns.empty()) columns = columns_as_asked(array.name, input.columns, {});
  if (std::max({columns.source, columns.target, columns.value.value_or(0)}) >=
      static_cast<std::size_t>(fields()))
    refuse(array.name, fmt::format("--columns: an edge has only {} numbers", fields()));
  traits = {.format = is_transposed ? "rows of sources and targets" : "edge list",
            .columns = {name_of_column(columns.source, {}), name_of_column(columns.target, {})},
            .origin_of_values = (is_transposed ? "row " : "column ") +
                                name_of_column(columns.value.value_or(0), {}),
            .values = columns.values};
}

void read_edge_array(const EdgeArray& array, const Reading& reading, EntryValues values,
                     unsigned& marks) {
  const Index edges = array.edges();
  // An archive's member can be read only from its start.
  const Index each = array.array.crc ? edges + 1 : Index{1} << 19;
  std::atomic<unsigned> found = 0;
  const auto read_parcel = [&](std::uint64_t parcel, Batch& batch, std::span<std::byte> memory) {
    const Index first = static_cast<Index>(parcel) * each;
    const Index end = std::min(edges, first + each);
    found |= array.array.npy.type.is_integer()
                 ? EdgeRange<std::uint64_t>(array, values, marks).read(first, end, batch, memory)
                 : EdgeRange<double>(array, values, marks).read(first, end, batch, memory);
  };
  for_each_parcel(reading, values == EntryValues::ignored ? 0 : 1, (edges + each - 1) / each,
                  read_parcel);
  marks |= found;
}

}  // namespace outcore::sources
