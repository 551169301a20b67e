#include "io/text/line_reader.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>

namespace outcore {

void LinePlace::refuse(const std::string& cause) const {
  throw Error(ErrorKind::bad_input, fmt::format("{}:{}: {}", file, line, cause));
}

void LinePlace::refuse_length() const {
  refuse(fmt::format("the line is longer than the limit of {} bytes", LineReader::longest_line));
}

LineReader::LineReader(const File& file, std::function<void()> poll)
    : file_(file), poll_(std::move(poll)), buffer_(longest_line) {
  // The same file, even if its name is gone, with a position of its own.
  stream_.reset(gzopen(fmt::format("/proc/self/fd/{}", file.fd()).c_str(), "rbe"));
  if (!stream_) throw_errno(ErrorKind::failed, file.name(), "cannot open");
  gzbuffer(stream_.get(), longest_line / 2);
  file.drop_pages(0, 0);
}

void LineReader::Close::operator()(gzFile_s* stream) const { gzclose(stream); }

std::optional<std::string_view> LineReader::next_part(std::string_view cuts) {
  const bool goes_on = std::exchange(is_inside_line_, false);
  if (!goes_on) ++line_;
  if (after_carriage_return_ && (begin_ < end_ || refill()) && buffer_[begin_] == '\n') ++begin_;
  const auto ends_line = [](char c) { return c == '\n' || c == '\r'; };
  std::size_t length = 0;
  do {
    const char* start = buffer_.data() + begin_;
    length = static_cast<std::size_t>(
        std::find_if(start + length, start + (end_ - begin_), ends_line) - start);
  } while (begin_ + length == end_ && length < buffer_.size() && refill());
  if (begin_ == end_) {
    if (!goes_on) --line_;
    after_carriage_return_ = false;
    return std::nullopt;
  }
  std::string_view line(buffer_.data() + begin_, length);
  if (length == buffer_.size()) {
    line = line.substr(0, line.find_last_of(cuts) + 1);
    if (line.empty()) place().refuse_length();
    is_inside_line_ = true;
  }
  begin_ += line.size();
  line_end_ = text_bytes_ - (end_ - begin_);
  after_carriage_return_ = !is_inside_line_ && begin_ < end_ && buffer_[begin_++] == '\r';
  if (line_ == 1 && line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
  line_start_ = line_end_ - line.size();
  return line;
}

std::string_view LineReader::peek() {
  if (end_ == 0) refill();
  return {buffer_.data(), end_};
}

bool LineReader::compressed() const { return gzdirect(stream_.get()) == 0; }

std::uint64_t LineReader::guess_text_bytes() const {
  if (!compressed() || consumed_ == 0) return file_.size();
  return static_cast<std::uint64_t>(static_cast<double>(file_.size()) /
                                    static_cast<double>(consumed_) *
                                    static_cast<double>(text_bytes_));
}

bool LineReader::refill() {
  if (poll_) poll_();
  std::copy(buffer_.data() + begin_, buffer_.data() + end_, buffer_.data());
  end_ -= std::exchange(begin_, 0);
  const int count =
      gzread(stream_.get(), buffer_.data() + end_, static_cast<unsigned>(buffer_.size() - end_));
  file_.check_read();
  int status = Z_OK;
  gzerror(stream_.get(), &status);
  if (status == Z_ERRNO) throw_errno(ErrorKind::failed, file_.name(), "cannot read");
  if (status == Z_BUF_ERROR && count == 0) refuse(std::string(gzip_truncated));
  if (count < 0) refuse(std::string(gzip_damaged));
  end_ += static_cast<std::size_t>(count);
  text_bytes_ += static_cast<std::uint64_t>(count);

  const auto position = static_cast<std::uint64_t>(gzoffset(stream_.get()));
  if (position > consumed_) {
    file_.meter().read += position - consumed_;
    file_.drop_pages(consumed_, position - consumed_);
    consumed_ = position;
  }
  return count > 0;
}

}  // namespace outcore
