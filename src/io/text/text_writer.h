#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "backends/disk/appender.h"

struct z_stream_s;

namespace outcore {

/// Writes text, plain or gzipped. The file does not depend on how the text is cut into pieces.
class TextWriter {
 public:
  TextWriter(const File& file, bool compress);

  /// The most that one writer holds: text, and zlib's state.
  static constexpr std::uint64_t buffer_bytes = std::uint64_t{416} << 10;

  void append(std::string_view text);
  void finish();

 private:
  struct End {
    void operator()(z_stream_s* stream) const;
  };

  void compress_text(int flush);

  Appender appender_;
  std::unique_ptr<z_stream_s, End> stream_;
  std::string text_;
};

}  // namespace outcore
