#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "backends/disk/file.h"

struct gzFile_s;

namespace outcore {

/// Reads a text file, gzipped or not, line by line. Lines end in LF, CRLF or CR.
class LineReader {
 public:
  static constexpr std::size_t longest_line = std::size_t{64} << 10;

  /// `poll` is called for every few lines of text, and may throw to give up.
  explicit LineReader(const File& file, std::function<void()> poll = {});

  /// The line is valid until the next call.
  std::optional<std::string_view> next();
  bool compressed() const;
  /// Throws "file:line: `cause`" for the last line read.
  [[noreturn]] void refuse(const std::string& cause) const;

 private:
  struct Close {
    void operator()(gzFile_s* stream) const;
  };

  bool refill();

  const File& file_;
  std::function<void()> poll_;
  std::unique_ptr<gzFile_s, Close> stream_;
  std::vector<char> buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  bool after_carriage_return_ = false;
  std::uint64_t line_ = 0;
  std::uint64_t consumed_ = 0;  ///< Bytes of the file.
};

}  // namespace outcore
