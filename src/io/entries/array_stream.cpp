#include "io/entries/array_stream.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "backends/cpu/arena.h"
#include "io/copy.h"
#include "io/decode.h"
#include "io/entries/sources.h"
#include "io/npy/header.h"
#include "support/parts.h"

namespace outcore::sources {
namespace {

/// The bytes of whole layers of chunks, in the array's order, that are read at once.
std::uint64_t band_bytes(const StoredArray& array) {
  std::vector<Index> band = array.shape;
  const std::size_t slowest = array.fortran_order ? band.size() - 1 : 0;
  if (!array.chunk.empty()) band[slowest] = std::min(band[slowest], array.chunk[slowest]);
  const std::uint64_t bytes =
      (array.chunk.empty() ? 1 : std::max<Index>(product_of(band), 1)) * bytes_of(array.scalar);
  return std::max<std::uint64_t>(256 * kib / bytes, 1) * bytes;
}

class SourceFeed final : public Feed {
 public:
  SourceFeed(const StoredArray& array, std::span<std::byte> memory) : array_(array) {
    if (array.is_raw) {
      workspace_ = memory;
      buffer_ = memory.subspan(2 * page_bytes);
    } else if (const std::uint64_t bytes = array.heap_bytes(); bytes > 0) {
      own_ = Arena(bytes);
      workspace_ = {own_.data(), round_up(array.least_workspace, page_bytes)};
      buffer_ = {own_.data() + workspace_.size(), band_bytes(array)};
    } else {
      const std::uint64_t useful = std::max(array.least_workspace, array.most_workspace);
      workspace_ = carve(memory, std::min(memory.size() / 2, round_up(useful, page_bytes)));
      buffer_ = memory;
    }
  }

  std::span<const std::byte> next(std::uint64_t first, std::uint64_t most) override {
    const std::uint64_t bytes = bytes_of(array_.scalar);
    Target target(part_at(first, std::min(most, buffer_.size() / bytes)), buffer_.data(),
                  array_.scalar);
    target.strides = strides_of(target.part.size, bytes, array_.fortran_order);
    const std::byte* data = target.data;
    array_.source->read(target.part, workspace_, [&](const Piece& piece) {
      array_.is_raw ? (void)(data = piece.data) : copy_overlap(array_, piece, target);
    });
    return {data, product_of(target.part.size) * bytes};
  }

 private:
  /// The largest part of the source that is a run of at most `most` elements from the `first` on.
  ArrayPart part_at(Index first, Index most) const {
    ArrayPart part{array_.origin, array_.shape};
    for (std::size_t n = 0; n < part.size.size(); ++n) {
      const std::size_t axis = array_.fortran_order ? n : part.size.size() - 1 - n;
      const Index side = array_.shape[axis];
      part.begin[axis] += first % side;
      part.size[axis] = std::min(most, side - first % side);
      most = part.size[axis] == side ? most / side : 1;
      first /= side;
    }
    return part;
  }

  const StoredArray& array_;
  Arena own_;
  std::span<std::byte> workspace_;
  std::span<std::byte> buffer_;
};

}  // namespace

StoredArray StoredArray::open(const std::shared_ptr<File>& file) {
  const auto source = npy_source(file);
  return {source->info(), file->size(), source, whole_of(source->info().shape).begin, true};
}

StoredArray StoredArray::of(std::shared_ptr<const ArraySource> source) {
  const ArrayInfo info = source->info();
  const ArrayPart whole = whole_of(info.shape);
  const FileCost cost = source->cost(whole, std::max(info.least_workspace, mib));
  return {info, cost.bytes, std::move(source), whole.begin};
}

StoredArray StoredArray::window(const ArrayPart& part) const {
  StoredArray inner = *this;
  inner.shape = part.size;
  inner.origin = part.begin;
  return inner;
}

std::uint64_t StoredArray::elements() const { return product_of(shape); }

std::uint64_t StoredArray::heap_bytes() const {
  if (chunk.empty() && least_workspace <= ArrayStream::least_bytes / 2) return 0;
  return round_up(least_workspace, page_bytes) + round_up(band_bytes(*this), page_bytes);
}

void StoredArray::require_indices() const {
  if (shape.size() == 1 && (type().is_integer() || shape[0] == 0)) return;
  refuse(name, "it must be a one-dimensional array of integers");
}

void StoredArray::require_length(std::uint64_t count, std::string_view reason) const {
  if (shape.size() == 1 && elements() == count) return;
  refuse(name, fmt::format("its shape is ({}), but it needs {} elements: {}",
                           fmt::join(shape, ", "), count, reason));
}

void StoredArray::refuse_element(std::uint64_t n, const std::string& cause) const {
  std::vector<Index> place = strides_of(shape, 1, fortran_order);
  for (std::size_t axis = 0; axis < place.size(); ++axis)
    place[axis] = origin[axis] + static_cast<Index>(n) / place[axis] % shape[axis];
  outcore::refuse_element(name, place, cause);
}

void StoredArray::check_value(std::uint64_t n, std::complex<double> value, bool length) const {
  if (std::isfinite(value.real()) && std::isfinite(value.imag())) return;
  if (length && value == HUGE_VAL) return;
  refuse_element(n, fault_of_value(value, length));
}

std::string StoredArray::show(std::uint64_t integer) const {
  if (type().kind == ElementType::Kind::natural) return std::to_string(integer);
  return std::to_string(static_cast<std::int64_t>(integer));
}

ArrayStream::ArrayStream(const StoredArray& array, std::uint64_t first, std::uint64_t count,
                         std::span<std::byte> memory)
    : array_(&array),
      feed_(array.source ? std::make_unique<SourceFeed>(array, memory) : array.feed(first, memory)),
      next_(first),
      end_(first + count),
      request_(count) {}

void ArrayStream::start_gently() {
  if (!array_->is_sequential()) request_ = page_bytes / bytes_of(array_->scalar);
}

template <class Use>
void ArrayStream::pass(Index count, const Use& use) {
  const auto bytes = static_cast<Index>(bytes_of(array_->scalar));
  for (Index done = 0; done < count;) {
    if (held_.empty()) {
      if (next_ == end_) refuse(array_->name, "truncated: its data ends too early");
      held_ = feed_->next(next_, std::min(request_, end_ - next_));
      request_ = std::min(2 * request_, end_);
    }
    const Index some = std::min(count - done, std::ssize(held_) / bytes);
    use(held_.data(), some, done);
    held_ = held_.subspan(some * bytes);
    next_ += some;
    done += some;
  }
}

void ArrayStream::read_elements(Index count, void* to) {
  const std::uint64_t bytes = bytes_of(array_->scalar);
  pass(count, [&](const std::byte* from, Index some, Index done) {
    std::memcpy(static_cast<std::byte*>(to) + done * bytes, from, some * bytes);
  });
}

void ArrayStream::read_integers(Index count, std::uint64_t* to) {
  pass(count, [&](const std::byte* from, Index some, Index done) {
    widen_integers(array_->type(), from, some, to + done);
  });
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
  const bool complex = is_complex(array_->scalar);
  const Decoder decode =
      decoder_for(array_->scalar, complex ? Scalar::complex128 : Scalar::float64);
  bool finite = true;
  pass(count, [&](const std::byte* from, Index some, Index done) {
    finite &= decode(from, some, reinterpret_cast<std::byte*>(to + (complex ? 2 : 1) * done), 1);
  });
  return finite;
}

void ArrayStream::read_values(Index count, double* to, bool lengths) {
  if (read_any_values(count, to)) return;
  for (Index i = 0; i < count; ++i) {
    array_->check_value(next_ - count + i, value_at(to, i, array_->type().is_complex()), lengths);
  }
}

std::vector<Index> read_shape(const StoredArray& array, std::uint64_t axes) {
  array.require_indices();
  array.require_length(axes, "the rows and the columns of a matrix");
  const SmallBuffer buffer;
  ArrayStream stream(array, buffer.span());
  std::vector<std::uint64_t> sides(axes);
  stream.read_integers(std::ssize(sides), sides.data());
  stream.finish();
  return {sides.begin(), sides.end()};
}

}  // namespace outcore::sources
