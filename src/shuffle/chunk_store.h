#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "backends/disk/scratch_file.h"

namespace outcore {

/// Equal chunks, in the caller's memory while it lasts and then in a scratch file. Any number of
/// threads may use it.
class ChunkStore {
 public:
  /// An offset in the memory, which may thus move between uses, or in the file.
  using Address = std::uint64_t;

  ChunkStore(std::uint64_t chunk_bytes, std::filesystem::path scratch,
             std::shared_ptr<DiskMeter> meter);

  std::uint64_t chunk_bytes() const { return chunk_bytes_; }
  /// What a chunk has room for, beside the checksum that it gets on the disk.
  std::uint64_t content_bytes() const { return chunk_bytes_ - ScratchFile::seal_bytes; }
  /// What is written of a chunk that holds `bytes`.
  static std::uint64_t sealed_bytes(std::uint64_t bytes);
  static bool is_on_disk(Address address) { return (address & disk_bit) != 0; }

  void attach(std::span<std::byte> memory) { memory_ = memory; }
  /// Once no chunk is in the memory.
  void forget_memory();
  std::byte* in_memory(Address address) const { return memory_.data() + address; }

  /// Throws unless the disk has room for `bytes`, so that a full one is found before the work.
  void require_space(std::uint64_t bytes);
  std::optional<Address> take_memory();
  /// They lie end to end.
  Address take_disk(std::uint64_t chunks = 1);
  void give_back(Address chunk);

  /// At an address on the disk: the `sealed_bytes` of one chunk. Whole ones can be read together.
  void read(Address address, std::span<std::byte> to);
  void write(Address address, std::span<std::byte> chunk);
  std::uint64_t scratch_bytes() const { return disk_end_; }

 private:
  static constexpr Address disk_bit = Address{1} << 63U;

  std::uint64_t chunk_bytes_;
  std::filesystem::path scratch_;
  std::shared_ptr<DiskMeter> meter_;
  std::span<std::byte> memory_;

  std::mutex mutex_;
  std::optional<ScratchFile> file_;
  std::uint64_t memory_end_ = 0;
  std::uint64_t disk_end_ = 0;
  std::vector<Address> free_in_memory_;
  std::vector<Address> free_on_disk_;
};

}  // namespace outcore
