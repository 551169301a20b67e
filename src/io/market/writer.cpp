#include "io/market/writer.h"

#include <fmt/compile.h>

#include <iterator>

#include "machine/machine.h"

namespace outcore {

MarketWriter::MarketWriter(const File& file, Scalar scalar, Extent size, bool compress)
    : writer_(file, compress),
      scalar_(scalar),
      text_(fmt::format("%%MatrixMarket matrix array {} general\n{} {}\n",
                        is_complex(scalar)        ? "complex"
                        : scalar == Scalar::int64 ? "integer"
                                                  : "real",
                        size.rows, size.cols)) {}

std::uint64_t MarketWriter::estimate(Scalar scalar, Extent size, bool compress) {
  const std::uint64_t binary = static_cast<std::uint64_t>(size.rows * size.cols) * bytes_of(scalar);
  return binary / 4 * (compress ? 5 : 10);
}

void MarketWriter::append(Views<const std::byte> tiles) {
  const auto append_as = [&]<class T>(T) {
    for (Index col = 0; col < tiles[0].cols; ++col) {
      for (Index n = 0; n < tiles.size(); ++n) {
        const auto* values = reinterpret_cast<const T*>(tiles[n].data);
        for (Index row = 0; row < tiles[n].rows; ++row) {
          const T value = values[row * tiles[n].cols + col];
          if constexpr (std::is_arithmetic_v<T>) {
            fmt::format_to(std::back_inserter(text_), FMT_COMPILE("{}"), value);
          } else {
            fmt::format_to(std::back_inserter(text_), FMT_COMPILE("{} {}"), value.real(),
                           value.imag());
          }
          text_ += '\n';
          if (text_.size() > 15 * kib) flush_text();
        }
      }
    }
  };
  scalar_ == Scalar::int64 ? append_as(std::int64_t{}) : with_scalar(scalar_, append_as);
}

void MarketWriter::finish() {
  flush_text();
  writer_.finish();
}

void MarketWriter::flush_text() {
  writer_.append(text_);
  text_.clear();
}

}  // namespace outcore
