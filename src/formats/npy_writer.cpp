#include "formats/npy_writer.h"

#include <algorithm>

namespace outcore {
namespace {

/// Joins adjacent writes, and settles them a buffer's worth at a time.
class Gatherer {
 public:
  Gatherer(const File& file, std::span<std::byte> buffer) : file_(file), buffer_(buffer) {}

  /// Offsets must rise from call to call.
  void put(std::uint64_t offset, std::span<const std::byte> bytes) {
    if (offset != offset_ + held_) {
      write();
      offset_ = offset;
    }
    while (!bytes.empty()) {
      const std::size_t count = std::min(bytes.size(), buffer_.size() - held_);
      std::copy_n(bytes.data(), count, buffer_.data() + held_);
      held_ += count;
      bytes = bytes.subspan(count);
      if (held_ == buffer_.size()) write();
    }
  }

  void finish() {
    write();
    settle();
  }

 private:
  void write() {
    if (unsettled_ == 0) first_unsettled_ = offset_;
    file_.write(offset_, buffer_.first(held_));
    offset_ += held_;
    unsettled_ += std::exchange(held_, 0);
    if (unsettled_ >= buffer_.size()) settle();
  }

  void settle() {
    if (std::exchange(unsettled_, 0) > 0)
      file_.settle(first_unsettled_, offset_ - first_unsettled_);
  }

  const File& file_;
  std::span<std::byte> buffer_;
  std::uint64_t offset_ = 0;
  std::size_t held_ = 0;
  std::uint64_t first_unsettled_ = 0;
  std::uint64_t unsettled_ = 0;
};

}  // namespace

void write_npy_tiles(const File& file, std::uint64_t data_offset, const Tiling& tiling,
                     Scalar scalar, const TileRun& run, Views<const std::byte> tiles,
                     std::span<std::byte> staging) {
  const auto bytes = [&](Index elements) {
    return static_cast<std::uint64_t>(elements) * bytes_of(scalar);
  };
  Gatherer out(file, staging);
  for (Index row = 0; row < tiles[0].rows; ++row) {
    const Index row_start = (run.i * tiling.tile.rows + row) * tiling.size.cols;
    for (Index n = 0; n < tiles.size(); ++n) {
      out.put(data_offset + bytes(row_start + run.col(n) * tiling.tile.cols),
              {tiles[n].data + bytes(row * tiles[n].cols), bytes(tiles[n].cols)});
    }
  }
  out.finish();
}

}  // namespace outcore
