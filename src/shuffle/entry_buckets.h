#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "backends/disk/scratch_file.h"
#include "io/market/reader.h"

namespace outcore {

/// Sorts entries into buckets, keeping their order within each. A bucket fills a chunk of the
/// caller's memory; full chunks go to a scratch file, each with the offset of the next. The last
/// chunks stay in that memory, so entries that fit in it never reach the disk.
class EntryBuckets {
 public:
  /// `chunk_bytes` is a multiple of `page_bytes`. The memory takes that much for each bucket.
  EntryBuckets(std::size_t buckets, std::uint64_t chunk_bytes, bool complex,
               std::filesystem::path scratch, std::shared_ptr<DiskMeter> meter);

  static std::uint64_t entry_bytes(bool complex) { return complex ? 24 : 16; }

  /// Empties the buckets, and checks that the disk has room for `expected_bytes`.
  void reset(std::uint64_t expected_bytes);
  void add(std::size_t bucket, const Entry& entry, std::span<std::byte> memory);

  /// `staging` holds a chunk if any went to the disk. Several threads may call this at once.
  void for_each(std::size_t bucket, std::span<const std::byte> memory, std::span<std::byte> staging,
                const std::function<void(const Entry&)>& visit);

  std::uint64_t scratch_bytes() const { return scratch_end_; }

 private:
  struct Bucket {
    std::uint64_t held = 0;     ///< Entries in memory.
    std::uint64_t spilled = 0;  ///< Chunks on disk.
    std::uint64_t first_offset = 0;
    std::uint64_t next_offset = 0;
  };

  ScratchFile& file();

  std::vector<Bucket> buckets_;
  std::uint64_t chunk_bytes_;
  std::uint64_t entry_bytes_;
  std::uint64_t chunk_entries_;
  std::filesystem::path scratch_;
  std::shared_ptr<DiskMeter> meter_;
  std::optional<ScratchFile> file_;
  std::uint64_t scratch_end_ = 0;
};

}  // namespace outcore
