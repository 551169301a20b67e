#pragma once

#include <string>
#include <string_view>

#include "backends/disk/file.h"
#include "outcore/source.h"

namespace outcore {

/// What a file holds around elements that lie as they do in memory.
struct RawFrame {
  std::string header;
  /// If this is not 0, the elements are cut into so many equal runs, and each follows its length in
  /// bytes, which takes 64 bits.
  Index runs = 0;
  std::string_view footer = {};
};

/// The same array as a sink describes it if a `RawWriter` writes it.
ArrayInfo as_raw_output(ArrayInfo info);

/// Writes the parts of an array to their places in a file, in C order.
///
/// Lines start at any offset, so this goes through the page cache, which merges the sectors that
/// neighbouring parts share. Little waits there at any time.
class RawWriter {
 public:
  RawWriter(ArrayInfo info, RawFrame frame);

  std::uint64_t file_bytes() const { return start_of(runs_) + frame_.footer.size(); }
  FileCost cost(const ArrayPart& part) const;

  /// `write` does this with the first element, so it is for an array that has none.
  void write_frame(const File& file) const;
  /// Without a workspace, there must be one piece, which holds just `part`, in C order.
  void write(const File& file, const ArrayPart& part, std::span<const Piece> pieces,
             std::span<std::byte> workspace) const;

 private:
  std::uint64_t start_of(Index run) const {
    return frame_.header.size() + run * (prefix_bytes_ + run_bytes_);
  }
  void write_lines(const File& file, const ArrayPart& part, const std::byte* from) const;

  ArrayInfo info_;
  RawFrame frame_;
  Index runs_;
  std::uint64_t prefix_bytes_;
  std::uint64_t run_bytes_;
};

}  // namespace outcore
