#pragma once

#include <functional>
#include <optional>
#include <span>

#include "backends/cpu/arena.h"
#include "backends/disk/checksum.h"
#include "backends/disk/file.h"

namespace outcore {

/// A few threads with a buffer each: enough to keep a disk busy while checksums are taken.
class Staging {
 public:
  static constexpr std::size_t threads = 4;
  static constexpr std::uint64_t bytes = threads * checksum_unit;

  /// Calls `work(n, buffer)` for each n below `count`, and throws the first failure.
  void for_each(std::size_t count,
                const std::function<void(std::size_t, std::span<std::byte>)>& work) const;

 private:
  Arena buffers_{bytes};
};

/// Of a range of a file, read through `buffer`, which holds a `checksum_unit`. None if the file
/// ends before the range does.
std::optional<std::uint64_t> checksum_of(const File& file, std::uint64_t offset,
                                         std::uint64_t bytes, std::span<std::byte> buffer);

}  // namespace outcore
