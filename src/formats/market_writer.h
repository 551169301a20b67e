#pragma once

#include <memory>
#include <string>

#include "backends/disk/file.h"
#include "formats/element_type.h"

struct gzFile_s;

namespace outcore {

/// Writes a Matrix Market array, with the fewest digits that read back to the same bits.
class MarketWriter {
 public:
  MarketWriter(const File& file, Scalar scalar, Extent size, bool compress);

  /// The most that one writer holds: text, and zlib's state.
  static constexpr std::uint64_t buffer_bytes = std::uint64_t{448} << 10;

  /// About how large the file will be.
  static std::uint64_t estimate(Scalar scalar, Extent size, bool compress);

  /// Appends the columns of a whole tile column.
  void append(Views<const std::byte> tiles);
  void finish();

 private:
  struct Close {
    void operator()(gzFile_s* stream) const;
  };

  void flush_text();
  void settle();

  const File& file_;
  Scalar scalar_;
  std::unique_ptr<gzFile_s, Close> stream_;
  std::string text_;
  std::uint64_t settled_ = 0;
};

}  // namespace outcore
