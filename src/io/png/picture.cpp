#include "io/png/picture.h"

#include <png.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <vector>

namespace outcore {
namespace {

using Ramp = std::array<std::array<double, 3>, 5>;
constexpr Ramp rising{
    {{12, 10, 50}, {84, 36, 128}, {190, 62, 104}, {246, 150, 52}, {252, 246, 190}}};
constexpr Ramp diverging{
    {{16, 48, 112}, {84, 150, 206}, {250, 250, 250}, {228, 120, 88}, {124, 12, 32}}};
constexpr Index curve_height = 256;
constexpr int top_colour = 254;  // Even, so that zero has a colour of its own.

std::vector<png_color> palette_of(const Ramp& ramp) {
  std::vector<png_color> palette;
  for (int colour = 0; colour <= top_colour; ++colour) {
    const double at = 4.0 * colour / top_colour;
    const auto stop = std::min<std::size_t>(static_cast<std::size_t>(at), 3);
    const auto channel = [&](std::size_t c) {
      return static_cast<png_byte>(
          std::lround(std::lerp(ramp[stop][c], ramp[stop + 1][c], at - static_cast<double>(stop))));
    };
    palette.push_back({channel(0), channel(1), channel(2)});
  }
  return palette;
}

/// Owns the state of libpng, and sends its bytes to a file. Errors are thrown through libpng, where
/// it would otherwise make a long jump.
struct PngStream {
  explicit PngStream(const File& to) : file(to) {
    if (info != nullptr) return;
    png_destroy_write_struct(&png, nullptr);
    throw std::bad_alloc();
  }
  ~PngStream() { png_destroy_write_struct(&png, &info); }
  PngStream(const PngStream&) = delete;
  PngStream& operator=(const PngStream&) = delete;

  void start(Index height, Index width, const std::vector<png_color>& palette) {
    png_set_write_fn(png, this, write, [](png_structp) {});
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_IHDR(png, info, width, height, 8, PNG_COLOR_TYPE_PALETTE, PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_set_PLTE(png, info, palette.data(), static_cast<int>(palette.size()));
    png_write_info(png, info);
  }

  static void write(png_structp from, png_bytep bytes, std::size_t count) {
    auto& stream = *static_cast<PngStream*>(png_get_io_ptr(from));
    stream.file.write(stream.written, std::as_bytes(std::span(bytes, count)));
    stream.written += count;
  }
  [[noreturn]] static void fail(png_structp from, const char* cause) {
    throw Error(ErrorKind::failed,
                static_cast<PngStream*>(png_get_error_ptr(from))->file.name() + ": " + cause);
  }

  const File& file;
  std::uint64_t written = 0;
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, this, fail, nullptr);
  png_infop info = png_create_info_struct(png);
};

}  // namespace

template <class T>
void write_picture(const File& file, View<const T> values) {
  const auto [least, most] =
      std::minmax_element(values.data, values.data + values.rows * values.cols);
  const bool curve = values.rows == 1;
  // An undershoot of a percent does not make a field one of both signs.
  const bool both_signs = !curve && (*least < -0.01 * *most) && (*most > -0.01 * *least);
  const double high = both_signs ? std::max(-*least, *most) : *most;
  const double low = both_signs ? -high : *least;
  const auto level = [&](Index i, Index j) {
    const double share = high > low ? (values(i, j) / 2 - low / 2) / (high / 2 - low / 2) : 0.5;
    return std::clamp<Index>(std::lround(share * top_colour), 0, top_colour);
  };

  const Index height = curve ? curve_height : values.rows;
  PngStream stream(file);
  stream.start(height, values.cols, palette_of(both_signs || curve ? diverging : rising));
  std::vector<png_byte> row(static_cast<std::size_t>(values.cols));
  for (Index i = 0; i < height; ++i) {
    for (Index j = 0; j < values.cols; ++j) {
      Index colour = level(curve ? 0 : i, j);
      if (curve) {
        const auto [from, to] = std::minmax({colour, level(0, std::max<Index>(j - 1, 0))});
        colour = height - 1 - i >= from && height - 2 - i <= to ? 0 : top_colour / 2;
      }
      row[static_cast<std::size_t>(j)] = static_cast<png_byte>(colour);
    }
    png_write_row(stream.png, row.data());
  }
  png_write_end(stream.png, nullptr);
}

template void write_picture(const File&, View<const float>);
template void write_picture(const File&, View<const double>);

}  // namespace outcore
