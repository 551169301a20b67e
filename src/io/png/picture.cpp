#include "io/png/picture.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <string>

namespace outcore {
namespace {

using Ramp = std::array<std::array<double, 3>, 5>;
constexpr Ramp rising{
    {{12, 10, 50}, {84, 36, 128}, {190, 62, 104}, {246, 150, 52}, {252, 246, 190}}};
constexpr Ramp diverging{
    {{16, 48, 112}, {84, 150, 206}, {250, 250, 250}, {228, 120, 88}, {124, 12, 32}}};
constexpr Index curve_height = 256;
constexpr int top_colour = 254;  // Even, so that zero has a colour of its own.

std::string big_endian(std::uint64_t value) {
  return {static_cast<char>(value >> 24U), static_cast<char>(value >> 16U),
          static_cast<char>(value >> 8U), static_cast<char>(value)};
}

std::string palette_of(const Ramp& ramp) {
  std::string palette;
  for (int colour = 0; colour <= top_colour; ++colour) {
    const double at = 4.0 * colour / top_colour;
    const auto stop = std::min<std::size_t>(static_cast<std::size_t>(at), 3);
    for (std::size_t c = 0; c < 3; ++c) {
      palette += static_cast<char>(
          std::lround(std::lerp(ramp[stop][c], ramp[stop + 1][c], at - static_cast<double>(stop))));
    }
  }
  return palette;
}

/// A PNG with a palette, a row at a time.
class PngWriter {
 public:
  PngWriter(const File& file, Index height, Index width, const Ramp& ramp) : file_(file) {
    put("\x89PNG\r\n\x1a\n");
    chunk("IHDR" + big_endian(width) + big_endian(height) + std::string("\x08\x03\0\0\0", 5));
    chunk("PLTE" + palette_of(ramp));
    if (deflateInit(&stream_, Z_DEFAULT_COMPRESSION) != Z_OK) throw std::bad_alloc();
  }
  ~PngWriter() { deflateEnd(&stream_); }
  PngWriter(const PngWriter&) = delete;
  PngWriter& operator=(const PngWriter&) = delete;

  /// A row starts with a zero, for no filter.
  void add_row(std::string& row, bool last) {
    stream_.next_in = reinterpret_cast<Bytef*>(row.data());
    stream_.avail_in = static_cast<uInt>(row.size());
    do {
      stream_.next_out = buffer_.data();
      stream_.avail_out = static_cast<uInt>(buffer_.size());
      deflate(&stream_, last ? Z_FINISH : Z_NO_FLUSH);
      if (stream_.next_out > buffer_.data())
        chunk("IDAT" + std::string(buffer_.data(), stream_.next_out));
    } while (stream_.avail_out == 0);
    if (last) chunk("IEND");
  }

 private:
  void chunk(const std::string& body) {
    const uLong sum = crc32_z(0, reinterpret_cast<const Bytef*>(body.data()), body.size());
    put(big_endian(body.size() - 4) + body + big_endian(sum));
  }
  void put(const std::string& bytes) {
    file_.write(written_, std::as_bytes(std::span(bytes)));
    written_ += bytes.size();
  }

  const File& file_;
  std::uint64_t written_ = 0;
  z_stream stream_{};
  std::array<Bytef, 16384> buffer_{};
};

}  // namespace

template <class T>
void write_picture(const File& file, View<const T> values) {
  const auto [least, most] =
      std::minmax_element(values.data, values.data + values.rows * values.cols);
  const bool curve = values.rows == 1;
  // An undershoot of a percent does not make a field one of both signs.
  const bool both_signs = !curve && *least<-0.01 * *most&& * most> - 0.01 * *least;
  const double high = both_signs ? std::max(-*least, *most) : *most;
  const double low = both_signs ? -high : *least;
  const auto level = [&](Index i, Index j) {
    const double share = high > low ? (values(i, j) / 2 - low / 2) / (high / 2 - low / 2) : 0.5;
    return std::clamp<Index>(std::lround(share * top_colour), 0, top_colour);
  };

  const Index height = curve ? curve_height : values.rows;
  PngWriter writer(file, height, values.cols, both_signs || curve ? diverging : rising);
  std::string row(static_cast<std::size_t>(values.cols) + 1, '\0');
  for (Index i = 0; i < height; ++i) {
    for (Index j = 0; j < values.cols; ++j) {
      Index colour = level(curve ? 0 : i, j);
      if (curve) {
        const auto [from, to] = std::minmax({colour, level(0, std::max<Index>(j - 1, 0))});
        colour = height - 1 - i >= from && height - 2 - i <= to ? 0 : top_colour / 2;
      }
      row[static_cast<std::size_t>(j) + 1] = static_cast<char>(colour);
    }
    writer.add_row(row, i + 1 == height);
  }
}

template void write_picture(const File&, View<const float>);
template void write_picture(const File&, View<const double>);

}  // namespace outcore
