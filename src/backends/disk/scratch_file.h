#pragma once

#include <filesystem>

#include "backends/disk/file.h"

namespace outcore {

/// `$TMPDIR`, unless it is unset or in RAM; else `/var/tmp`.
std::filesystem::path default_scratch_directory();

/// Whether files in `directory` take RAM, outside the budget.
bool is_in_ram(const std::filesystem::path& directory);

/// A direct-I/O file with no name, so it vanishes however the process ends.
class ScratchFile {
 public:
  /// What a sealed chunk leaves free at its end, for its checksum.
  static constexpr std::size_t seal_bytes = sizeof(std::uint64_t);

  ScratchFile(const std::filesystem::path& directory, std::shared_ptr<DiskMeter> meter);

  /// These two check nothing.
  void read(std::uint64_t offset, std::span<std::byte> to) const;
  void write(std::uint64_t offset, std::span<const std::byte> from) const;
  /// Throws unless the checksums of what was read at `offset` and of what was written agree.
  void compare(std::uint64_t offset, std::uint64_t found, std::uint64_t written) const;

  void write_sealed(std::uint64_t offset, std::span<std::byte> chunk) const;
  /// Reads and checks one chunk of `chunk_bytes`, or several that lie end to end.
  void read_sealed(std::uint64_t offset, std::span<std::byte> to, std::size_t chunk_bytes) const;

  const File& file() const { return file_; }

 private:
  File file_;
};

}  // namespace outcore
