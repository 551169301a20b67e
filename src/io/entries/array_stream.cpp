#include "io/entries/array_stream.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zlib.h>

#include <algorithm>
#include <cmath>

#include "io/copy.h"
#include "io/decode.h"
#include "io/entries/sources.h"
#include "support/parts.h"

namespace outcore::sources {
namespace {

ByteStream open_bytes(const StoredArray& array, std::uint64_t first, std::uint64_t count,
                      std::span<std::byte> buffer) {
  if (array.crc) return {*array.file, array.begin, array.end, array.packing, buffer};
  const std::uint64_t begin = array.begin + array.npy.data_offset + first * array.npy.type.bytes;
  return {*array.file, begin, begin + count * array.npy.type.bytes, Packing::none, buffer};
}

}  // namespace

StoredArray StoredArray::open(const std::shared_ptr<File>& file) {
  StoredArray array{file, file->name(), read_npy_array(*file), 0, file->size()};
  file->drop_pages(0, 0);
  file->go_direct();
  return array;
}

std::uint64_t StoredArray::elements() const {
  std::uint64_t count = 1;
  for (const Index side : npy.shape) count *= side;
  return count;
}

void StoredArray::require_indices() const {
  if (npy.shape.size() == 1 && (npy.type.is_integer() || npy.shape[0] == 0)) return;
  refuse(name, "it must be a one-dimensional array of integers");
}

void StoredArray::require_length(std::uint64_t count, std::string_view reason) const {
  if (npy.shape.size() == 1 && elements() == count) return;
  refuse(name, fmt::format("its shape is ({}), but it needs {} elements: {}",
                           fmt::join(npy.shape, ", "), count, reason));
}

void StoredArray::refuse_element(std::uint64_t n, const std::string& cause) const {
  std::vector<Index> place = strides_of(npy.shape, 1, npy.fortran_order);
  for (std::size_t axis = 0; axis < place.size(); ++axis)
    place[axis] = static_cast<Index>(n) / place[axis] % npy.shape[axis];
  outcore::refuse_element(name, place, cause);
}

void StoredArray::check_value(std::uint64_t n, std::complex<double> value, bool length) const {
  if (std::isfinite(value.real()) && std::isfinite(value.imag())) return;
  if (length && value == HUGE_VAL) return;
  refuse_element(n, fault_of_value(value, length));
}

std::string StoredArray::show(std::uint64_t integer) const {
  if (npy.type.kind == ElementType::Kind::natural) return std::to_string(integer);
  return std::to_string(static_cast<std::int64_t>(integer));
}

ArrayStream::ArrayStream(const StoredArray& array, std::uint64_t first, std::uint64_t count,
                         std::span<std::byte> memory)
    : array_(&array),
      spare_(carve(memory, spare_bytes)),
      bytes_(open_bytes(array, first, count, carve(memory, memory.size()))),
      next_(first) {
  for (std::uint64_t left = array.crc ? array.npy.data_offset + first * array.npy.type.bytes : 0;
       left > 0;) {
    left -= all_bytes(std::min(left, spare_bytes)).size();
  }
}

std::span<std::byte> ArrayStream::some_bytes(std::size_t most) {
  const std::span<std::byte> bytes = bytes_.borrow(spare_.first(most));
  if (array_->crc && !bytes.empty())
    crc_ = crc32_z(crc_, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  if (bytes_.fault() == ByteStream::Fault::damaged) {
    refuse(array_->name, "the compressed data is damaged");
  }
  return bytes;
}

std::span<std::byte> ArrayStream::all_bytes(std::size_t count) {
  const std::span<std::byte> bytes = some_bytes(count);
  if (bytes.size() < count) refuse(array_->name, "truncated: its data ends too early");
  return bytes;
}

const std::byte* ArrayStream::elements(Index count) {
  const ElementType type = array_->npy.type;
  const std::span<std::byte> bytes = all_bytes(count * type.bytes);
  if (type.swapped) swap_bytes(type, bytes);
  next_ += count;
  return bytes.data();
}

void ArrayStream::read_integers(Index count, std::uint64_t* to) {
  widen_integers(array_->npy.type, elements(count), count, to);
}

void ArrayStream::read_indices(Index count, std::uint64_t* to, Index size,
                               std::string_view things) {
  read_integers(count, to);
  // The top bit shows an index out of range in a loop that vectorises.
  const auto limit = static_cast<std::uint64_t>(size);
  std::uint64_t bits = 0;
  for (Index i = 0; i < count; ++i) bits |= to[i] | (limit - 1 - to[i]);
  if (bits >> 63 == 0) return;
  const auto* bad = std::find_if(to, to + count, [limit](auto index) { return index >= limit; });
  array_->refuse_element(next_ - (to + count - bad),
                         fmt::format("is {}, which is out of range: the matrix has {} {}",
                                     array_->show(*bad), size, things));
}

bool ArrayStream::read_any_values(Index count, double* to) {
  const ElementType type = array_->npy.type;
  const Decoder decode =
      decoder_for(scalar_of(type), type.is_complex() ? Scalar::complex128 : Scalar::float64);
  return decode(elements(count), count, reinterpret_cast<std::byte*>(to), 1);
}

void ArrayStream::read_values(Index count, double* to, bool lengths) {
  if (read_any_values(count, to)) return;
  for (Index i = 0; i < count; ++i) {
    array_->check_value(next_ - count + i, value_at(to, i, array_->npy.type.is_complex()), lengths);
  }
}

void ArrayStream::finish() {
  if (!array_->crc) return;
  while (!some_bytes(spare_bytes).empty()) {
  }
  if (crc_ != *array_->crc) refuse(array_->name, "it is damaged: its checksum is wrong");
}

Extent read_shape(const StoredArray& array) {
  array.require_indices();
  array.require_length(2, "the rows and the columns of a matrix");
  const SmallBuffer buffer;
  ArrayStream stream(array, buffer.span());
  std::uint64_t sides[2] = {};
  stream.read_integers(2, sides);
  stream.finish();
  return checked_size(array.name, {static_cast<Index>(sides[0]), static_cast<Index>(sides[1])});
}

}  // namespace outcore::sources
