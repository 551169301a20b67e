#include "io/entries/byte_stream.h"

#include <zlib.h>

#include <algorithm>
#include <new>

#include "support/units.h"

namespace outcore::sources {

ByteStream::ByteStream(const File& file, std::uint64_t begin, std::uint64_t end, Packing packing,
                       std::span<std::byte> buffer)
    : file_(&file), position_(begin), end_(end), packing_(packing), buffer_(buffer) {
  if (packing == Packing::none) return;
  inflater_.reset(new z_stream{});
  constexpr int with_gzip_header = 16;
  const int window = packing == Packing::gzip ? MAX_WBITS + with_gzip_header : -MAX_WBITS;
  if (inflateInit2(inflater_.get(), window) != Z_OK) throw std::bad_alloc();
}

void ByteStream::End::operator()(z_stream_s* stream) const {
  inflateEnd(stream);
  delete stream;
}

std::span<std::byte> ByteStream::fetch(std::span<std::byte> pages) {
  if (position_ >= end_) return {};
  const std::uint64_t start = round_down(position_, page_bytes);
  const std::uint64_t wanted = std::min(pages.size(), round_up(end_, page_bytes) - start);
  const std::uint64_t stop = std::min(start + file_->read(start, pages.first(wanted)), end_);
  if (stop <= position_) {
    fault_ = Fault::truncated;
    return {};
  }
  const std::uint64_t from = std::exchange(position_, stop);
  return pages.subspan(from - start, stop - from);
}

bool ByteStream::refill() {
  if (!held_.empty()) return true;
  held_ = fetch(buffer_);
  return !held_.empty();
}

std::size_t ByteStream::read(std::span<std::byte> to) {
  if (inflater_) return inflate_to(to);
  const std::uint64_t edges = position_ | to.size() | reinterpret_cast<std::uintptr_t>(to.data());
  std::size_t done = 0;
  if (held_.empty() && edges % page_bytes == 0 && to.size() >= buffer_.size()) {
    done = fetch(to).size();
  }
  while (done < to.size() && refill()) {
    const std::size_t count = std::min(held_.size(), to.size() - done);
    std::copy_n(held_.data(), count, to.data() + done);
    held_ = held_.subspan(count);
    done += count;
  }
  return done;
}

std::span<std::byte> ByteStream::borrow(std::span<std::byte> to) {
  if (inflater_ || !refill() || held_.size() < to.size()) return to.first(read(to));
  return std::exchange(held_, held_.subspan(to.size())).first(to.size());
}

std::size_t ByteStream::inflate_to(std::span<std::byte> to) {
  z_stream& stream = *inflater_;
  stream.next_out = reinterpret_cast<Bytef*>(to.data());
  stream.avail_out = static_cast<uInt>(to.size());
  while (stream.avail_out > 0 && !inflated_all_ && fault_ == Fault::none) {
    refill();
    stream.next_in = reinterpret_cast<Bytef*>(held_.data());
    stream.avail_in = static_cast<uInt>(held_.size());
    const int status = inflate(&stream, Z_NO_FLUSH);
    held_ = held_.last(stream.avail_in);
    if (status == Z_STREAM_END) {
      // As for gunzip, another member may follow, and anything else is ignored.
      constexpr std::byte first_of_gzip{0x1f};
      inflated_all_ = packing_ != Packing::gzip || !refill() || held_[0] != first_of_gzip;
      inflateReset(&stream);
    } else if (status == Z_MEM_ERROR) {
      throw std::bad_alloc();
    } else if (status != Z_OK) {
      fault_ = status == Z_BUF_ERROR ? Fault::truncated : Fault::damaged;
    }
  }
  return to.size() - stream.avail_out;
}

}  // namespace outcore::sources
