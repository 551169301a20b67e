#pragma once

#include <vector>

#include "backends/disk/file.h"

namespace outcore {

/// Writes a file onward from an offset. The disk works on the last few MiB while the next are made,
/// and what it has finished leaves the page cache.
class Appender {
 public:
  /// Pieces shorter than `buffer_bytes` are gathered before they are written.
  Appender(const File& file, std::uint64_t offset, std::size_t buffer_bytes);

  void append(std::span<const std::byte> bytes);
  /// Writes what is gathered. The last pages stay until `OutputFile::flush`.
  void finish();

  /// Where the next byte goes.
  std::uint64_t end() const { return written_ + buffer_.size(); }

 private:
  void write(std::span<const std::byte> bytes);

  const File& file_;
  std::vector<std::byte> buffer_;
  std::uint64_t written_;
  std::uint64_t settled_;
};

}  // namespace outcore
