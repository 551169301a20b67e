#include "backends/disk/block_store.h"

#include "backends/disk/checksum.h"

namespace outcore {

void BlockStore::read(std::uint64_t offset, std::span<std::byte> to) {
  scratch_.read(offset, to);
  scratch_.compare(offset, checksum(to), checksum_at(offset));
}

void BlockStore::write(std::uint64_t offset, std::span<const std::byte> from) {
  const std::uint64_t sum = checksum(from);
  {
    const std::lock_guard lock(mutex_);
    checksums_.erase(checksums_.upper_bound(offset), checksums_.lower_bound(offset + from.size()));
    checksums_[offset] = sum;
  }
  scratch_.write(offset, from);
}

std::uint64_t BlockStore::checksum_at(std::uint64_t offset) {
  const std::lock_guard lock(mutex_);
  return checksums_.at(offset);
}

}  // namespace outcore
