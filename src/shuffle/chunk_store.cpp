#include "shuffle/chunk_store.h"

#include "support/units.h"

namespace outcore {
namespace {

/// Chunks are freed and taken in turns, so a short list finds nearly all of them a new use.
constexpr std::size_t most_free_on_disk = 4096;

}  // namespace

ChunkStore::ChunkStore(std::uint64_t chunk_bytes, std::filesystem::path scratch,
                       std::shared_ptr<DiskMeter> meter)
    : chunk_bytes_(chunk_bytes), scratch_(std::move(scratch)), meter_(std::move(meter)) {}

std::uint64_t ChunkStore::sealed_bytes(std::uint64_t bytes) {
  return round_up(bytes + ScratchFile::seal_bytes, page_bytes);
}

void ChunkStore::forget_memory() {
  memory_end_ = 0;
  free_in_memory_ = {};
}

void ChunkStore::require_space(std::uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  if (!file_) file_.emplace(scratch_, meter_);
  file_->file().require_space(bytes);
}

std::optional<ChunkStore::Address> ChunkStore::take_memory() {
  const std::lock_guard lock(mutex_);
  if (!free_in_memory_.empty()) {
    const Address chunk = free_in_memory_.back();
    free_in_memory_.pop_back();
    return chunk;
  }
  if (memory_end_ + chunk_bytes_ > memory_.size()) return std::nullopt;
  return std::exchange(memory_end_, memory_end_ + chunk_bytes_);
}

ChunkStore::Address ChunkStore::take_disk(std::uint64_t chunks) {
  const std::lock_guard lock(mutex_);
  if (chunks == 1 && !free_on_disk_.empty()) {
    const Address chunk = free_on_disk_.back();
    free_on_disk_.pop_back();
    return chunk;
  }
  if (!file_) file_.emplace(scratch_, meter_);
  const Address first = std::exchange(disk_end_, disk_end_ + chunks * chunk_bytes_);
  // Writes that lengthen a file take turns.
  file_->file().allocate(round_up(disk_end_, 8 * mib));
  return first | disk_bit;
}

void ChunkStore::give_back(Address chunk) {
  const std::lock_guard lock(mutex_);
  if (!is_on_disk(chunk)) {
    free_in_memory_.push_back(chunk);
  } else if (free_on_disk_.size() < most_free_on_disk) {
    free_on_disk_.push_back(chunk);
  }
}

void ChunkStore::read(Address address, std::span<std::byte> to) {
  file_->read_sealed(address & ~disk_bit, to, std::min(to.size(), chunk_bytes_));
}

void ChunkStore::write(Address address, std::span<std::byte> chunk) {
  file_->write_sealed(address & ~disk_bit, chunk);
}

}  // namespace outcore
