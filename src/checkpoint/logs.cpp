#include "checkpoint/logs.h"

#include <fmt/core.h>

#include "checkpoint/staging.h"

namespace outcore {

std::uint64_t Logs::Head::own_checksum() const {
  return outcore::checksum(std::as_bytes(std::span(this, 1)).first(sizeof(Head) - sizeof checksum));
}

Logs::Head Logs::Reader::head_at(std::uint64_t offset) const {
  Head head{};
  if (offset + sizeof head > log.bytes ||
      file.read(offset, std::as_writable_bytes(std::span(&head, 1))) < sizeof head ||
      head.bytes > log.bytes - offset - sizeof head) {
    refuse(offset);
  }
  return head;
}

void Logs::Reader::refuse(std::uint64_t offset) const {
  throw_damaged(file.name(), fmt::format("the entry at byte {} is not as it was written", offset));
}

Logs::Logs(const CheckpointFolder& folder, const Manifest& manifest, std::uint64_t rank)
    : folder_(folder), rank_(rank) {
  for (const Manifest::Log& log : manifest.logs) {
    readers_.push_back({log, folder.open(CheckpointFolder::log_name(log.id, log.rank))});
    const File& file = readers_.back().file;
    if (log.bytes > file.size()) throw_damaged(file.name(), "it is shorter than the manifest says");
    if (log.rank == rank) writers_[static_cast<LogId>(log.id)].bytes = log.bytes;
  }
}

void Logs::verify(std::size_t n, std::span<std::byte> buffer) const {
  const Reader& reader = readers_[n];
  for (std::uint64_t at = 0; at < reader.log.bytes;) {
    const Head head = reader.head_at(at);
    if (checksum_of(reader.file, at + sizeof head, head.bytes, buffer) !=
        head.checksum - head.own_checksum()) {
      reader.refuse(at);
    }
    at += sizeof head + head.bytes;
  }
}

void Logs::turn_to(std::uint64_t pass) {
  if (std::exchange(pass_, pass) == pass) return;
  found_.clear();
  logged_.clear();
  for (Reader& reader : readers_) {
    while (reader.next < reader.log.bytes) {
      const Head head = reader.head_at(reader.next);
      if (head.pass > pass) break;
      found_[head.version] = {&reader, reader.next};
      logged_.emplace(reader.log.id, head.version);
      reader.next += sizeof head + head.bytes;
    }
  }
}

void Logs::read(Version version, std::span<std::byte> to) const {
  const auto [reader, offset] = found_.at(version);
  const Head head = reader->head_at(offset);
  if (head.bytes != to.size() || reader->file.read(offset + sizeof head, to) < to.size() ||
      checksum(to) + head.own_checksum() != head.checksum) {
    reader->refuse(offset);
  }
}

void Logs::append(LogId id, Version version, std::span<const std::byte> bytes) {
  std::unique_lock lock(mutex_);
  if (!logged_.emplace(id, version).second) return;
  Writer& writer = writers_[id];
  if (!writer.file) {
    writer.file.emplace(folder_.open_or_create(CheckpointFolder::log_name(id, rank_)))
        .resize(writer.bytes);
  }
  std::uint64_t at = std::exchange(writer.bytes, writer.bytes + sizeof(Head) + bytes.size());
  lock.unlock();

  Head head{*pass_, version, bytes.size(), checksum(bytes)};
  head.checksum += head.own_checksum();
  // What has filled a MiB of the file leaves the page cache.
  const auto write = [&](std::span<const std::byte> part) {
    writer.file->write(at, part);
    const std::uint64_t first = round_down(std::exchange(at, at + part.size()), mib);
    if (at - first >= mib) writer.file->settle(first, at - first);
  };
  write(std::as_bytes(std::span(&head, 1)));
  for (std::uint64_t done = 0; done < bytes.size(); done += 4 * mib)
    write(bytes.subspan(done, std::min(4 * mib, bytes.size() - done)));
}

std::vector<Manifest::Log> Logs::flush(const std::set<LogId>& open) {
  std::vector<Manifest::Log> own;
  for (const auto& [id, writer] : writers_) {
    if (writer.file) writer.file->sync();
    own.push_back({id, rank_, writer.bytes});
  }
  std::erase_if(writers_, [&](const auto& entry) { return !open.contains(entry.first); });
  return own;
}

void Logs::close(LogId id) {
  if (const auto found = writers_.find(id); found != writers_.end()) found->second.file.reset();
}

}  // namespace outcore
