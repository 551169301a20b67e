/// Reads the edges of an `EdgeArray`.

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>

#include "io/edges/edge_array.h"
#include "io/edges/edge_lines.h"
#include "io/entries/sources.h"

namespace outcore::sources {
namespace {

/// Reads a range of edges, a batch at a time.
class EdgeRange {
 public:
  EdgeRange(const EdgeArray& list, const Reading& reading, EntryValues values, unsigned marks)
      : list_(list),
        reading_(reading),
        fields_(list.fields.data(), values == EntryValues::ignored ? 2 : 3),
        lengths_(values == EntryValues::lengths),
        marks_(marks) {}

  /// Returns the marks.
  unsigned read(Index first, Index end, Batch& batch, std::span<std::byte> memory) {
    const auto streamed = fields_.first(list_.is_interleaved ? 1 : fields_.size());
    const Index most = Batch::capacity * (list_.is_interleaved ? fields_[0].step : 1);
    integers_ = carve_array<std::uint64_t>(memory, most);
    reals_ = carve_array<double>(memory, most);
    const std::uint64_t share = memory.size() / streamed.size();
    for (const Field& field : streamed) {
      streams_.emplace_back(field.array, field.first + first * field.step,
                            (end - first) * field.step, carve(memory, share));
    }
    for (first_ = first; first_ < end; first_ += count_) {
      count_ = piece_of(end - first_);
      read_ends(0, batch.rows);
      read_ends(1, batch.cols);
      if (fields_.size() == 3) read_values(batch.values);
      batch.count = count_;
      batch.flush();
      if (end - first == list_.edges) report(reading_, first_, end);
    }
    for (ArrayStream& stream : streams_) stream.finish();
    return marks_;
  }

 private:
  using Field = EdgeArray::Field;

  Index element(const Field& field, Index i) const {
    return field.first + (first_ + i) * field.step + field.place;
  }
  static bool is_signed(const Field& field) {
    return field.array.type().kind != ElementType::Kind::natural;
  }

  /// Brings a field's numbers into `integers_` or else `reals_`, and returns whether the first.
  bool hold(std::size_t n) {
    const bool is_integer = fields_[n].array.type().is_integer();
    if (n >= streams_.size()) return is_integer;
    const Index count = count_ * fields_[n].step;
    is_integer ? streams_[n].read_integers(count, integers_)
               : (void)streams_[n].read_any_values(count, reals_);
    return is_integer;
  }

  void read_ends(std::size_t n, std::uint64_t* ids) {
    const Field& field = fields_[n];
    if (field.is_text) return read_names(n, ids);
    const Index step = field.step;
    if (hold(n)) {
      const std::uint64_t* given = integers_ + field.place;
      for (Index i = 0, count = count_; i < count; ++i) ids[i] = given[i * step];
    } else {
      for (Index i = 0; i < count_; ++i) ids[i] = id_in(field, i, reals_[i * step + field.place]);
    }
    if (!list_.has_names) return mark(field, ids);
    for (Index i = 0; i < count_; ++i) ids[i] = reading_.id_of(field.array.show(ids[i]));
  }

  std::uint64_t id_in(const Field& field, Index i, double given) const {
    if (std::abs(given) < 0x1p53 && given == static_cast<double>(static_cast<Index>(given)))
      return static_cast<std::uint64_t>(static_cast<Index>(given));
    field.array.refuse_element(
        element(field, i),
        fmt::format("is {}, but a vertex id must be a whole number below 2^53", given));
  }

  /// Notes an id that is negative or huge.
  void mark(const Field& field, const std::uint64_t* ids) {
    const auto* found = std::find_if(ids, ids + count_, [](auto id) { return id >> 63 != 0; });
    if (found == ids + count_) return;
    marks_ |= is_signed(field) ? Tally::negative_id : Tally::huge_id;
    if (!Tally{.marks = marks_}.has_both(Tally::negative_id, Tally::huge_id)) return;
    field.array.refuse_element(
        element(field, found - ids),
        fmt::format("is {}: {}", field.array.show(*found), ids_need_65_bits));
  }

  void read_names(std::size_t n, std::uint64_t* ids) {
    constexpr std::string_view forbidden("\0\r\n", 3);
    std::string row(fields_[n].step, '\0');
    for (Index i = 0; i < count_; ++i) {
      const std::string_view name = read_text_row(streams_[n], row);
      if (name.empty() || name.find_first_of(forbidden) != std::string_view::npos) {
        refuse(fields_[n].array.name,
               fmt::format("edge {} (counting from 0) {}", first_ + i,
                           name.empty() ? "has no vertex there"
                                        : "has a name with a line break or a null character"));
      }
      ids[i] = reading_.id_of(name);
    }
  }

  void read_values(double* values) {
    const Field& field = fields_[2];
    const bool is_integer = hold(2);
    const bool has_sign = is_signed(field);
    for (Index i = 0, at = field.place; i < count_; ++i, at += field.step) {
      values[i] = !is_integer ? reals_[at]
                  : has_sign  ? static_cast<double>(static_cast<std::int64_t>(integers_[at]))
                              : static_cast<double>(integers_[at]);
      if (!std::isfinite(values[i]))
        field.array.check_value(element(field, i), values[i], lengths_);
    }
  }

  const EdgeArray& list_;
  const Reading& reading_;
  std::span<const Field> fields_;
  bool lengths_;
  unsigned marks_;
  std::vector<ArrayStream> streams_;
  /// What a stream holds of the `count_` edges from `first_` on.
  std::uint64_t* integers_ = nullptr;
  double* reals_ = nullptr;
  Index first_ = 0;
  Index count_ = 0;
};

}  // namespace

std::string_view read_text_row(ArrayStream& stream, std::string& row) {
  stream.read_elements(std::ssize(row), row.data());
  return std::string_view(row).substr(0, row.find_last_not_of('\0') + 1);
}

void read_edge_array(const EdgeArray& array, const Reading& reading, EntryValues values,
                     unsigned& marks) {
  const bool is_sequential = std::ranges::any_of(
      array.fields, [](const EdgeArray::Field& field) { return field.array.is_sequential(); });
  const Index each = is_sequential ? array.edges + 1 : Index{1} << 19;
  std::atomic<unsigned> found = marks;
  const auto read_parcel = [&](std::uint64_t parcel, Batch& batch, std::span<std::byte> memory) {
    const Index first = static_cast<Index>(parcel) * each;
    found |= EdgeRange(array, reading, values, marks)
                 .read(first, std::min(array.edges, first + each), batch, memory);
  };
  for_each_parcel(reading, values == EntryValues::ignored ? 0 : 1, (array.edges + each - 1) / each,
                  read_parcel);
  marks = found;
  if (Tally{.marks = marks}.has_both(Tally::negative_id, Tally::huge_id))
    refuse(array.name, ids_need_65_bits);
}

}  // namespace outcore::sources
