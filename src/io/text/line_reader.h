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

/// A line of a file, for messages.
struct LinePlace {
  std::string_view file;
  std::uint64_t line = 0;

  /// Throws "file:line: `cause`".
  [[noreturn]] void refuse(const std::string& cause) const;
  [[noreturn]] void refuse_length() const;
};

/// A place from which to read on, in the text as it is once inflated.
struct TextPosition {
  std::uint64_t offset = 0;
  std::uint64_t lines = 0;  ///< Those that end before it.
};

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
constexpr std::string_view gzip_truncated = "truncated: the gzip data ends too early";
constexpr std::string_view gzip_damaged = "the gzip data is damaged";

/// Reads a text file, gzipped or not, line by line. Lines end in LF, CRLF or CR.
class LineReader {
 public:
  static constexpr std::size_t longest_line = std::size_t{64} << 10;

  /// `poll` is called for every few lines of text, and may throw to give up.
  explicit LineReader(const File& file, std::function<void()> poll = {});

  /// The line is valid until the next call.
  std::optional<std::string_view> next() { return next_part({}); }
  /// The same, but a line that is too long comes in parts, which each end after one of `cuts`.
  std::optional<std::string_view> next_part(std::string_view cuts);
  /// Whether more of the last line follows.
  bool is_inside_line() const { return is_inside_line_; }
  /// The start of the text, before anything has been read.
  std::string_view peek();
  bool compressed() const;
  /// The size of all the text: exact, or judged by how well its start was compressed.
  std::uint64_t guess_text_bytes() const;

  /// These are about the last line read. Its end is before its line break.
  LinePlace place() const { return {file_.name(), line_}; }
  TextPosition line_start() const { return {line_start_, line_ - 1}; }
  TextPosition line_end() const { return {line_end_, line_ - 1}; }
  [[noreturn]] void refuse(const std::string& cause) const { place().refuse(cause); }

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
  bool is_inside_line_ = false;
  std::uint64_t line_ = 0;
  std::uint64_t line_start_ = 0;
  std::uint64_t line_end_ = 0;
  std::uint64_t text_bytes_ = 0;  ///< Up to `end_`.
  std::uint64_t consumed_ = 0;    ///< Bytes of the file.
};

}  // namespace outcore
