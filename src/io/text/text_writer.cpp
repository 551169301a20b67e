#include "io/text/text_writer.h"

#include <zlib.h>

#include <array>
#include <new>

#include "machine/machine.h"

namespace outcore {
namespace {

constexpr std::size_t piece_bytes = 64 * kib;

}  // namespace

TextWriter::TextWriter(const File& file, bool compress) : appender_(file, 0, piece_bytes) {
  if (!compress) return;
  constexpr int gzip_window = MAX_WBITS + 16;
  constexpr int memory_level = 8;
  stream_.reset(new z_stream{});
  if (deflateInit2(stream_.get(), Z_BEST_SPEED, Z_DEFLATED, gzip_window, memory_level,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  text_.reserve(piece_bytes);
}

void TextWriter::End::operator()(z_stream_s* stream) const {
  deflateEnd(stream);
  delete stream;
}

void TextWriter::append(std::string_view text) {
  if (!stream_) return appender_.append(std::as_bytes(std::span(text)));
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, piece_bytes - text_.size());
    text_ += piece;
    text.remove_prefix(piece.size());
    if (text_.size() == piece_bytes) compress_text(Z_NO_FLUSH);
  }
}

void TextWriter::finish() {
  if (stream_) compress_text(Z_FINISH);
  appender_.finish();
}

void TextWriter::compress_text(int flush) {
  std::array<Bytef, 16 * kib> packed;
  stream_->next_in = reinterpret_cast<Bytef*>(text_.data());
  stream_->avail_in = static_cast<uInt>(text_.size());
  do {
    stream_->next_out = packed.data();
    stream_->avail_out = packed.size();
    deflate(stream_.get(), flush);
    appender_.append(std::as_bytes(std::span(packed.data(), stream_->next_out)));
  } while (stream_->avail_out == 0);
  text_.clear();
}

}  // namespace outcore
