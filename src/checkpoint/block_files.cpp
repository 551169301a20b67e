#include "checkpoint/block_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

namespace outcore {
namespace {

[[noreturn]] void refuse(const File& file, const Record& record) {
  throw_damaged(file.name(),
                fmt::format("the block at byte {} is not as it was written", record.offset));
}

/// Puts each record in the smallest gap that holds it. Returns the length that the file needs.
std::uint64_t find_room(std::span<Record> records, const Manifest& committed) {
  std::vector<std::pair<std::uint64_t, std::uint64_t>> taken;
  for (const Record& old : committed.records) {
    if (old.rank == records[0].rank && old.bytes > 0) taken.emplace_back(old.offset, old.bytes);
  }
  std::sort(taken.begin(), taken.end());
  std::multimap<std::uint64_t, std::uint64_t> gaps;  // Bytes, offset.
  std::uint64_t end = 0;
  for (const auto& [offset, bytes] : taken) {
    if (offset > end) gaps.emplace(offset - end, end);
    end = offset + bytes;
  }
  for (Record& record : records) {
    const auto gap = gaps.lower_bound(record.bytes);
    if (gap == gaps.end()) {
      record.offset = std::exchange(end, end + record.bytes);
      continue;
    }
    record.offset = gap->second;
    if (gap->first > record.bytes)
      gaps.emplace(gap->first - record.bytes, gap->second + record.bytes);
    gaps.erase(gap);
  }
  return end;
}

}  // namespace

BlockFiles::BlockFiles(const CheckpointFolder& folder, const Staging& staging,
                       const Manifest& manifest)
    : folder_(folder), staging_(staging) {
  for (const Record& record : manifest.records) {
    if (record.bytes == 0 || readable_.contains(record.rank)) continue;
    readable_.emplace(record.rank, folder.open(CheckpointFolder::blocks_name(record.rank)))
        .first->second.go_direct();
  }
}

void BlockFiles::verify(const Record& record, std::span<std::byte> buffer) const {
  if (record.bytes == 0) return;
  const File& file = readable_.at(record.rank);
  if (checksum_of(file, record.offset, record.bytes, buffer) != record.checksum)
    refuse(file, record);
}

void BlockFiles::read(const Record& record, std::byte* to) const {
  const File& file = readable_.at(record.rank);
  const std::span bytes(to, record.bytes);
  if (file.read(record.offset, bytes) < bytes.size() || checksum(bytes) != record.checksum)
    refuse(file, record);
}

void BlockFiles::write(std::span<Record> records, const Manifest& committed,
                       const std::function<void(std::size_t)>& copied, const Source& source) {
  copied(0);
  if (records.empty()) return;
  if (!own_)
    own_.emplace(folder_.open_or_create(CheckpointFolder::blocks_name(records[0].rank)))
        .go_direct();
  own_->allocate(find_room(records, committed));
  std::vector<std::size_t> firsts{0};  // Of each record's units.
  for (const Record& record : records)
    firsts.push_back(firsts.back() + (record.bytes + checksum_unit - 1) / checksum_unit);
  std::mutex mutex;
  std::vector<bool> done(firsts.back() + 1);
  std::size_t done_units = 0;
  std::size_t done_records = 0;
  staging_.for_each(firsts.back(), [&](std::size_t unit, std::span<std::byte> buffer) {
    const std::size_t n = std::upper_bound(firsts.begin(), firsts.end(), unit) - firsts.begin() - 1;
    const std::uint64_t at = (unit - firsts[n]) * checksum_unit;
    const auto part = source(n, at, buffer.first(std::min(checksum_unit, records[n].bytes - at)));
    std::atomic_ref(records[n].checksum) += checksum(part, at);
    own_->write(records[n].offset + at, part);
    own_->settle(records[n].offset + at, part.size());
    const std::lock_guard lock(mutex);
    for (done[unit] = true; done[done_units];) {
      if (++done_units == firsts[done_records + 1]) copied(++done_records);
    }
  });
  own_->sync();
}

}  // namespace outcore
