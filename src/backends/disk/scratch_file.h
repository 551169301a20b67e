#pragma once

#include <filesystem>

#include "backends/disk/file.h"
#include "run/backend.h"

namespace outcore {

/// `$TMPDIR`, unless it is unset or in RAM; else `/var/tmp`.
std::filesystem::path default_scratch_directory();

/// Whether files in `directory` take RAM, outside the budget.
bool is_in_ram(const std::filesystem::path& directory);

/// A direct-I/O file with no name, so it vanishes however the process ends.
class ScratchFile final : public Store {
 public:
  ScratchFile(const std::filesystem::path& directory, std::shared_ptr<DiskMeter> meter);

  void read(std::uint64_t offset, std::span<std::byte> to) override;
  void write(std::uint64_t offset, std::span<const std::byte> from) override;

  const File& file() const { return file_; }

 private:
  File file_;
};

}  // namespace outcore
