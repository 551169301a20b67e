#include "io/csr/csr_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "io/csr/csr_format.h"
#include "machine/machine.h"

namespace outcore {
namespace {

constexpr std::size_t bytes_per_buffer = 256 * kib;
constexpr Index most_narrow = std::numeric_limits<std::int32_t>::max();
/// Converted at a time, on the stack.
constexpr Index batch_size = 1024;

/// Appends `value(0)` to `value(count - 1)`.
template <class T, class Value>
void append_as(NumpyWriter& file, Index count, const Value& value) {
  std::array<T, batch_size> batch;
  for (Index first = 0; first < count; first += batch_size) {
    const Index size = std::min(batch_size, count - first);
    for (Index n = 0; n < size; ++n) batch[n] = static_cast<T>(value(first + n));
    file.append(0, std::as_bytes(std::span(batch).first(size)));
  }
}

}  // namespace

CsrWriter::CsrWriter(OutputFolder& folder, const CsrContents& contents,
                     const std::shared_ptr<DiskMeter>& meter)
    : name_(folder.path()),
      contents_(contents),
      wide_indices_(contents.size.cols > most_narrow),
      wide_starts_(wide_indices_ || contents.entries > std::uint64_t{most_narrow}) {
  const auto [rows, cols] = contents.size;
  const auto entries = static_cast<Index>(contents.entries);
  const auto start = [&](std::optional<NumpyWriter>& writer, const NumpyMember& array) {
    writer.emplace(std::vector{array}, false)
        .start(folder.add(array.name + ".npy", meter), bytes_per_buffer);
  };
  const auto bytes = static_cast<int>(bytes_of(contents.scalar));
  start(data_, {"data", is_complex(contents.scalar) ? 'c' : 'f', bytes, {entries}});
  start(indices_, {"indices", 'i', wide_indices_ ? 8 : 4, {entries}});
  start(indptr_, {"indptr", 'i', wide_starts_ ? 8 : 4, {rows + 1}});
  if (contents.has_lengths) start(lengths_, {"lengths", 'f', bytes, {entries}});
  if (contents.has_names) {
    names_.emplace(folder.add("names.txt", meter), 0, bytes_per_buffer);
  } else if (contents.has_ids) {
    start(ids_, {"ids", contents.signed_ids ? 'i' : 'u', 8, {rows}});
  }
  const std::string format =
      CsrFormat{contents.size, contents.traits, contents.integer_bytes}.text();
  folder.add("format.json", meter).write(0, std::as_bytes(std::span(format)));
}

void CsrWriter::refuse(const std::string& cause) const {
  throw Error(ErrorKind::bad_input, name_ + ": " + cause);
}

void CsrWriter::append(const Entries& entries) {
  const bool single = contents_.scalar == Scalar::float32 || contents_.scalar == Scalar::complex64;
  const auto append_values_to = [&](NumpyWriter& file) {
    single ? append_values<float>(file, entries) : append_values<double>(file, entries);
  };
  if (lengths_ && entries_ == contents_.entries) return append_values_to(*lengths_);
  check_places(entries);
  wide_starts_ ? append_starts<std::int64_t>(entries) : append_starts<std::int32_t>(entries);
  const auto column = [&](Index n) { return entries.cols[n]; };
  wide_indices_ ? append_as<std::int64_t>(*indices_, entries.count, column)
                : append_as<std::int32_t>(*indices_, entries.count, column);
  append_values_to(*data_);
  entries_ += entries.count;
}

void CsrWriter::check_places(const Entries& entries) {
  if (entries_ + entries.count > contents_.entries) {
    refuse(fmt::format("more entries than the {} announced", contents_.entries));
  }
  if (entries.width == 2 && !is_complex(contents_.scalar)) {
    refuse("complex values for a real matrix");
  }
  const auto rows = static_cast<std::uint64_t>(contents_.size.rows);
  const auto cols = static_cast<std::uint64_t>(contents_.size.cols);
  auto last = last_place_;
  for (Index n = 0; n < entries.count; ++n) {
    const std::pair place{entries.rows[n], entries.cols[n]};
    if (place < last || place.first >= rows || place.second >= cols) {
      refuse(fmt::format("entry ({}, {}) is {}", place.first, place.second,
                         place < last ? "out of order" : "outside the matrix"));
    }
    last = place;
  }
  last_place_ = last;
}

template <class Offset>
void CsrWriter::append_starts(const Entries& entries) {
  if (entries.count == 0) return;
  const std::uint64_t end = entries.rows[entries.count - 1] + 1;
  Index before = 0;
  append_as<Offset>(*indptr_, static_cast<Index>(end - starts_), [&](Index n) {
    while (entries.rows[before] < starts_ + n) ++before;
    return entries_ + before;
  });
  starts_ = end;
}

template <class Real>
void CsrWriter::append_values(NumpyWriter& file, const Entries& entries) {
  const int parts = is_complex(contents_.scalar) ? 2 : 1;
  const Index count = entries.count * parts;
  const double* values = entries.values;
  for (Index n = 0; n < entries.count * entries.width; ++n) {
    if (std::isfinite(static_cast<Real>(values[n]))) continue;
    refuse(fmt::format("entry ({}, {}) is too large for {} precision",
                       entries.rows[n / entries.width], entries.cols[n / entries.width],
                       sizeof(Real) == sizeof(float) ? "single" : "double"));
  }
  if (entries.width == parts) {
    append_as<Real>(file, count, [&](Index n) { return values[n]; });
  } else if (entries.width == 1) {
    append_as<Real>(file, count, [&](Index n) { return n % 2 == 0 ? values[n / 2] : 0; });
  } else {
    append_as<Real>(file, count, [&](Index n) { return (n & (parts - 1)) == 0 ? 1 : 0; });
  }
}

void CsrWriter::append_ids(std::span<const std::uint64_t> ids) {
  if (ids_) return ids_->append(0, std::as_bytes(ids));
  if (!names_) refuse("no ids were announced");
  for (Index row = 0; row < contents_.size.rows; ++row) {
    names_->append(std::as_bytes(std::span(name_in(ids.data(), row))));
    names_->append(std::as_bytes(std::span("\n", 1)));
  }
}

void CsrWriter::finish() {
  const auto rows = static_cast<std::uint64_t>(contents_.size.rows);
  if (entries_ != contents_.entries) {
    refuse(fmt::format("only {} of {} entries were written", entries_, contents_.entries));
  }
  const auto missing = static_cast<Index>(rows + 1 - std::exchange(starts_, rows + 1));
  const auto total = [&](Index) { return entries_; };
  wide_starts_ ? append_as<std::int64_t>(*indptr_, missing, total)
               : append_as<std::int32_t>(*indptr_, missing, total);
  if (names_) names_->finish();
  for (std::optional<NumpyWriter>* array : {&indptr_, &indices_, &data_, &lengths_, &ids_}) {
    if (*array) (*array)->finish();
  }
}

}  // namespace outcore
