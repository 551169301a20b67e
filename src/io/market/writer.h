#pragma once

#include <string>

#include "io/element_type.h"
#include "io/text/text_writer.h"

namespace outcore {

/// Writes a Matrix Market array, with the fewest digits that read back to the same bits.
class MarketWriter {
 public:
  MarketWriter(const File& file, Scalar scalar, Extent size, bool compress);

  /// The most that one writer holds: text, and zlib's state.
  static constexpr std::uint64_t buffer_bytes =
      TextWriter::buffer_bytes + (std::uint64_t{32} << 10);

  /// About how large the file will be.
  static std::uint64_t estimate(Scalar scalar, Extent size, bool compress);

  /// Appends the columns of a whole tile column.
  void append(Views<const std::byte> tiles);
  void finish();

 private:
  void flush_text();

  TextWriter writer_;
  Scalar scalar_;
  std::string text_;
};

}  // namespace outcore
