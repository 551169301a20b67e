#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "backends/disk/file.h"

struct z_stream_s;

namespace outcore::sources {

enum class Packing : std::uint8_t { none, gzip, deflate };

/// Reads a range of a file in order, in whole pages as direct I/O needs, and inflates it.
class ByteStream {
 public:
  enum class Fault : std::uint8_t { none, truncated, damaged };

  /// `buffer` is a whole number of pages.
  ByteStream(const File& file, std::uint64_t begin, std::uint64_t end, Packing packing,
             std::span<std::byte> buffer);

  /// Returns fewer bytes only at the end, or at a fault. Whole pages of plain data are not copied.
  std::size_t read(std::span<std::byte> to);
  /// As `read`, but the bytes are left in the buffer if they lie there in one piece.
  std::span<std::byte> borrow(std::span<std::byte> to);

  Fault fault() const { return fault_; }
  /// How far the file has been read.
  std::uint64_t position() const { return position_; }

 private:
  struct End {
    void operator()(z_stream_s* stream) const;
  };

  std::span<std::byte> fetch(std::span<std::byte> pages);
  bool refill();
  std::size_t inflate_to(std::span<std::byte> to);

  const File* file_;
  std::uint64_t position_;
  std::uint64_t end_;
  Packing packing_;
  std::span<std::byte> buffer_;
  std::span<std::byte> held_;
  std::unique_ptr<z_stream_s, End> inflater_;
  bool inflated_all_ = false;
  Fault fault_ = Fault::none;
};

}  // namespace outcore::sources
