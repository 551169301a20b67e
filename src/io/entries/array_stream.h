/// NumPy arrays, in files of their own or in an archive, read a piece at a time.
#pragma once

#include <optional>

#include "io/entries/batch.h"
#include "io/entries/byte_stream.h"
#include "io/npy/header.h"

namespace outcore::sources {

struct StoredArray {
  /// Reads the header of a `.npy` file, and turns to direct I/O.
  static StoredArray open(const std::shared_ptr<File>& file);

  std::uint64_t elements() const;
  /// Throws unless it is a vector of integers.
  void require_indices() const;
  /// Throws unless it is a vector of `count`, which `reason` explains.
  void require_length(std::uint64_t count, std::string_view reason) const;
  /// Throws "name: element [i, j] `cause`" for the `n`th in the file.
  [[noreturn]] void refuse_element(std::uint64_t n, const std::string& cause) const;
  /// Throws if the `n`th value is not finite. A `length` may be +∞.
  void check_value(std::uint64_t n, std::complex<double> value, bool length) const;
  /// What `ArrayStream::read_integers` gave, for people.
  std::string show(std::uint64_t integer) const;

  std::shared_ptr<const File> file;
  std::string name;
  RawArray npy;
  std::uint64_t begin = 0;  ///< In the file, header and all.
  std::uint64_t end = 0;
  Packing packing = Packing::none;
  std::optional<std::uint32_t> crc = {};  ///< An array that has one is read from its start.
};

/// Yields elements in the file's order, at most `Batch::capacity` at a time.
class ArrayStream {
 public:
  /// `memory` is at least this and a page. The rest of it is the size of a request.
  static constexpr std::uint64_t spare_bytes = Batch::capacity * sizeof(std::complex<double>);

  ArrayStream(const StoredArray& array, std::uint64_t first, std::uint64_t count,
              std::span<std::byte> memory);
  ArrayStream(const StoredArray& array, std::span<std::byte> memory)
      : ArrayStream(array, 0, array.elements(), memory) {}

  void start_gently() { bytes_.start_gently(); }

  /// Negative integers keep their sign.
  void read_integers(Index count, std::uint64_t* to);
  /// Throws unless all are below `size`, which counts `things`.
  void read_indices(Index count, std::uint64_t* to, Index size, std::string_view things);
  /// One double for each, or two if they are complex. Returns whether all are finite.
  bool read_any_values(Index count, double* to);
  /// Throws unless all are finite. `lengths` may be +∞.
  void read_values(Index count, double* to, bool lengths);
  /// After the last element. Checks the CRC, if there is one.
  void finish();

  /// The number of the next element.
  std::uint64_t position() const { return next_; }
  const StoredArray& array() const { return *array_; }

 private:
  std::span<std::byte> some_bytes(std::size_t most);
  std::span<std::byte> all_bytes(std::size_t count);
  const std::byte* elements(Index count);

  const StoredArray* array_;
  std::span<std::byte> spare_;
  ByteStream bytes_;
  std::uint64_t next_;
  std::uint64_t crc_ = 0;
};

/// The least memory of an `ArrayStream`, for reading a few elements while a file is opened.
class SmallBuffer {
 public:
  std::span<std::byte> span() const { return pages_->bytes; }

 private:
  struct alignas(page_bytes) Pages {
    std::byte bytes[ArrayStream::spare_bytes + page_bytes];
  };
  std::unique_ptr<Pages> pages_ = std::make_unique_for_overwrite<Pages>();
};

/// The size of a matrix, from an array of its two sides.
Extent read_shape(const StoredArray& array);

/// How many of `left` elements to read next.
inline Index piece_of(std::uint64_t left) {
  return left < Batch::capacity ? static_cast<Index>(left) : Batch::capacity;
}

/// The `i`th of what `read_values` gave.
inline std::complex<double> value_at(const double* values, Index i, bool complex) {
  return complex ? std::complex(values[2 * i], values[2 * i + 1]) : values[i];
}

}  // namespace outcore::sources
