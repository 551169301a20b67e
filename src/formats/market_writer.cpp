#include "formats/market_writer.h"

#include <fcntl.h>
#include <fmt/compile.h>
#include <zlib.h>

#include <iterator>

#include "machine/machine.h"

namespace outcore {

MarketWriter::MarketWriter(const File& file, Scalar scalar, Extent size, bool compress)
    : file_(file),
      scalar_(scalar),
      text_(fmt::format("%%MatrixMarket matrix array {} general\n{} {}\n",
                        is_complex(scalar) ? "complex" : "real", size.rows, size.cols)) {
  Descriptor duplicate(fcntl(file.fd(), F_DUPFD_CLOEXEC, 0));
  stream_.reset(gzdopen(duplicate.get(), compress ? "wb1" : "wbT"));
  if (!stream_) throw_errno(ErrorKind::failed, file.name(), "cannot write");
  duplicate.release();
}

void MarketWriter::Close::operator()(gzFile_s* stream) const { gzclose(stream); }

std::uint64_t MarketWriter::estimate(Scalar scalar, Extent size, bool compress) {
  const std::uint64_t binary = static_cast<std::uint64_t>(size.rows * size.cols) * bytes_of(scalar);
  return binary / 4 * (compress ? 5 : 10);
}

void MarketWriter::append(Views<const std::byte> tiles) {
  with_scalar(scalar_, [&]<class T>(T) {
    for (Index col = 0; col < tiles[0].cols; ++col) {
      for (Index n = 0; n < tiles.size(); ++n) {
        const auto* values = reinterpret_cast<const T*>(tiles[n].data);
        for (Index row = 0; row < tiles[n].rows; ++row) {
          const T value = values[row * tiles[n].cols + col];
          fmt::format_to(std::back_inserter(text_), FMT_COMPILE("{}"), std::real(value));
          if (is_complex(scalar_)) {
            fmt::format_to(std::back_inserter(text_), FMT_COMPILE(" {}"), std::imag(value));
          }
          text_ += '\n';
          if (text_.size() > 60 * kib) flush_text();
        }
      }
    }
  });
}

void MarketWriter::finish() {
  flush_text();
  if (gzclose(stream_.release()) != Z_OK)
    throw_errno(ErrorKind::failed, file_.name(), "cannot write");
  settle();
}

void MarketWriter::flush_text() {
  if (gzfwrite(text_.data(), 1, text_.size(), stream_.get()) != text_.size()) {
    throw_errno(ErrorKind::failed, file_.name(), "cannot write");
  }
  text_.clear();
  if (file_.size() > settled_ + 2 * mib) settle();
}

void MarketWriter::settle() {
  const std::uint64_t size = file_.size();
  file_.settle(settled_, size - settled_);
  file_.meter().written += size - std::exchange(settled_, size);
}

}  // namespace outcore
