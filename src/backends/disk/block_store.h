#pragma once

#include <map>
#include <mutex>

#include "backends/disk/scratch_file.h"
#include "run/backend.h"

namespace outcore {

/// The scratch file of the engine's blocks. They fill whole pages, so their checksums stay in
/// memory.
class BlockStore final : public Store {
 public:
  BlockStore(const std::filesystem::path& directory, std::shared_ptr<DiskMeter> meter)
      : scratch_(directory, std::move(meter)) {}

  void read(std::uint64_t offset, std::span<std::byte> to) override;
  void write(std::uint64_t offset, std::span<const std::byte> from) override;

  /// For a caller that reads a block in parts, and so must check it itself.
  const ScratchFile& unchecked() const { return scratch_; }
  std::uint64_t checksum_at(std::uint64_t offset);

  const File& file() const { return scratch_.file(); }

 private:
  ScratchFile scratch_;
  std::mutex mutex_;
  std::map<std::uint64_t, std::uint64_t> checksums_;  ///< By offset.
};

}  // namespace outcore
