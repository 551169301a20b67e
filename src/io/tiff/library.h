/// What outcore asks of libtiff. That library needs many others, so only a plug-in links it. It
/// does no I/O of its own, and any number of threads may call it.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "io/element_type.h"

namespace outcore {

/// One grey image of a file.
struct TiffImage {
  std::uint64_t directory = 0;  ///< Where the file describes it.
  Index rows = 0;
  Index columns = 0;
  ElementType type;
  /// Where its pixels lie, if they do so as in memory. Otherwise it is 0, and they are decoded in
  /// strips or tiles of the size below.
  std::uint64_t offset = 0;
  Index chunk_rows = 0;
  Index chunk_columns = 0;
  std::uint64_t most_encoded_bytes = 0;  ///< Of one chunk.
};

/// What a file holds before and after the pixels of its one image.
struct TiffFrame {
  /// Its footer names this as the program that wrote it.
  static constexpr const char* software = "outcore";

  std::string header;
  std::string footer;
};

class TiffLibrary {
 public:
  struct Stream {
    std::string name;
    std::uint64_t bytes;
    /// Returns fewer bytes only at the end of the file.
    std::function<std::size_t(std::uint64_t offset, std::span<std::byte> to)> read;
  };
  /// Is told where a chunk starts that has been decoded, into this machine's byte order.
  using TakeChunk = std::function<void(Index row, Index column)>;

  virtual ~TiffLibrary() = default;
  /// Thumbnails are left out. It throws for an image that is not one number for each pixel.
  virtual std::vector<TiffImage> list(const Stream& file) const = 0;
  /// Decodes each chunk that has some of those rows into `buffer`.
  virtual void decode(const Stream& file, const TiffImage& image, Index first_row, Index rows,
                      std::span<std::byte> buffer, const TakeChunk& take) const = 0;
  virtual TiffFrame make_frame(Index rows, Index columns, ElementType type) const = 0;
};

}  // namespace outcore
