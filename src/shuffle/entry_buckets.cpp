#include "shuffle/entry_buckets.h"

#include <algorithm>
#include <cstring>

namespace outcore {
namespace {

/// A chunk starts with the offset of the next.
constexpr std::uint64_t link_bytes = sizeof(std::uint64_t);

static_assert(sizeof(Entry) == 24, "a real entry is stored as the first 16 bytes of an Entry");

}  // namespace

EntryBuckets::EntryBuckets(std::size_t buckets, std::uint64_t chunk_bytes, bool complex,
                           std::filesystem::path scratch, std::shared_ptr<DiskMeter> meter)
    : buckets_(buckets),
      chunk_bytes_(chunk_bytes),
      entry_bytes_(entry_bytes(complex)),
      chunk_entries_((chunk_bytes - link_bytes - ScratchFile::seal_bytes) / entry_bytes_),
      scratch_(std::move(scratch)),
      meter_(std::move(meter)) {}

void EntryBuckets::reset(std::uint64_t expected_bytes) {
  std::fill(buckets_.begin(), buckets_.end(), Bucket{});
  scratch_end_ = 0;
  file_.reset();
  if (expected_bytes > 0) file().file().require_space(expected_bytes);
}

void EntryBuckets::add(std::size_t bucket, const Entry& entry, std::span<std::byte> memory) {
  Bucket& state = buckets_[bucket];
  const std::span<std::byte> chunk = memory.subspan(bucket * chunk_bytes_, chunk_bytes_);
  if (state.held == chunk_entries_) {
    const auto take_offset = [&] {
      return std::exchange(scratch_end_, scratch_end_ + chunk_bytes_);
    };
    if (state.spilled++ == 0) state.first_offset = state.next_offset = take_offset();
    const std::uint64_t offset = std::exchange(state.next_offset, take_offset());
    std::memcpy(chunk.data(), &state.next_offset, link_bytes);
    file().write_sealed(offset, chunk);
    state.held = 0;
  }
  std::memcpy(chunk.data() + link_bytes + state.held++ * entry_bytes_, &entry, entry_bytes_);
}

void EntryBuckets::for_each(std::size_t bucket, std::span<const std::byte> memory,
                            std::span<std::byte> staging,
                            const std::function<void(const Entry&)>& visit) {
  const auto visit_chunk = [&](const std::byte* chunk, std::uint64_t count) {
    Entry entry{};
    for (std::uint64_t i = 0; i < count; ++i) {
      std::memcpy(static_cast<void*>(&entry), chunk + link_bytes + i * entry_bytes_, entry_bytes_);
      visit(entry);
    }
  };
  const Bucket& state = buckets_[bucket];
  std::uint64_t offset = state.first_offset;
  for (std::uint64_t chunk = 0; chunk < state.spilled; ++chunk) {
    file_->read_sealed(offset, staging.first(chunk_bytes_), chunk_bytes_);
    std::memcpy(&offset, staging.data(), link_bytes);
    visit_chunk(staging.data(), chunk_entries_);
  }
  visit_chunk(memory.data() + bucket * chunk_bytes_, state.held);
}

ScratchFile& EntryBuckets::file() {
  if (!file_) file_.emplace(scratch_, meter_);
  return *file_;
}

}  // namespace outcore
