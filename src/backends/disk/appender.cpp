#include "backends/disk/appender.h"

#include <fcntl.h>

#include <algorithm>

#include "machine/machine.h"

namespace outcore {
namespace {

/// Steps end where the largest folios do, so that none is written to while it goes to the disk.
constexpr std::uint64_t step_bytes = 2 * mib;
constexpr std::uint64_t bytes_under_way = 2 * step_bytes;

}  // namespace

Appender::Appender(const File& file, std::uint64_t offset, std::size_t buffer_bytes)
    : file_(file), written_(offset), settled_(offset) {
  buffer_.reserve(buffer_bytes);
}

void Appender::append(std::span<const std::byte> bytes) {
  if (buffer_.size() + bytes.size() > buffer_.capacity()) finish();
  if (bytes.size() >= buffer_.capacity()) return write(bytes);
  buffer_.insert(buffer_.end(), bytes.begin(), bytes.end());
}

void Appender::finish() {
  write(buffer_);
  buffer_.clear();
}

void Appender::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const std::size_t count = std::min(bytes.size(), step_bytes - written_ % step_bytes);
    file_.write(written_, bytes.first(count));
    written_ += count;
    bytes = bytes.subspan(count);
    if (written_ % step_bytes != 0) continue;
    // This only starts the disk. If that fails, so does the wait for it.
    sync_file_range(file_.fd(), static_cast<off_t>(written_ - step_bytes), step_bytes,
                    SYNC_FILE_RANGE_WRITE);
    if (written_ <= settled_ + bytes_under_way) continue;
    file_.settle(settled_, written_ - bytes_under_way - settled_);
    settled_ = written_ - bytes_under_way;
  }
}

}  // namespace outcore
