#include "formats/npy_reader.h"

#include <algorithm>
#include <cmath>

#include "formats/npy_errors.h"
#include "machine/machine.h"

namespace outcore {
namespace {

Extent transposed_if(bool condition, Extent extent) {
  return condition ? Extent{extent.cols, extent.rows} : extent;
}

std::uint64_t unsigned_of(Index value) { return static_cast<std::uint64_t>(value); }

}  // namespace

NpyReader::NpyReader(const File* file, const NpyHeader& header, const Tiling& tiling, Scalar scalar,
                     bool lengths, std::uint64_t staging_bytes)
    : file_(file),
      header_(header),
      scalar_(scalar),
      lengths_(lengths),
      decoder_(decoder_for(header.type, scalar)),
      // A single row or column is one line in either order.
      downward_(tiling.size.cols == 1 || (header.fortran_order && tiling.size.rows > 1)),
      size_(transposed_if(downward_, tiling.size)),
      tile_(transposed_if(downward_, tiling.tile)),
      element_bytes_(unsigned_of(header.type.bytes)),
      staging_bytes_(staging_bytes),
      file_bytes_(file != nullptr ? file->size() : file_offset(size_.rows, 0)) {}

template <class Visit>
void NpyReader::for_each_piece(const TileRun& run, const Visit& visit) const {
  const Extent first = transposed_if(downward_, {run.i, run.j});
  const Index end_line = std::min(size_.rows, (first.rows + 1) * tile_.rows);
  const Index end_element = std::min(size_.cols, (first.cols + run.count) * tile_.cols);
  const std::uint64_t line_bytes = unsigned_of(size_.cols) * element_bytes_;
  const std::uint64_t usable = staging_bytes_ - 2 * page_bytes;
  const auto longest = static_cast<Index>(usable / element_bytes_);

  for (Index element = first.cols * tile_.cols; element < end_element; element += longest) {
    const Index elements = std::min(longest, end_element - element);
    const std::uint64_t bytes = unsigned_of(elements) * element_bytes_;
    const bool one_read = line_bytes - bytes <= std::max(page_bytes, bytes / 4);
    const auto lines = static_cast<Index>(one_read ? (usable - bytes) / line_bytes + 1
                                                   : staging_bytes_ / slot_bytes(elements));
    for (Index line = first.rows * tile_.rows; line < end_line; line += lines) {
      visit(Piece{line, std::min(lines, end_line - line), element, elements, one_read});
    }
  }
}

template <class Visit>
void NpyReader::for_each_read(const Piece& piece, const Visit& visit) const {
  const Index step = piece.one_read ? piece.lines : 1;
  for (Index line = piece.first_line; line < piece.first_line + piece.lines; line += step) {
    const std::uint64_t begin = round_down(file_offset(line, piece.first_element), page_bytes);
    const std::uint64_t end = file_offset(line + step - 1, piece.first_element + piece.elements);
    visit(begin, round_up(end, page_bytes) - begin,
          round_down(staging_offset(piece, line), page_bytes));
  }
}

std::uint64_t NpyReader::file_offset(Index line, Index element) const {
  return header_.data_offset + unsigned_of(line * size_.cols + element) * element_bytes_;
}

std::uint64_t NpyReader::slot_bytes(Index elements) const {
  return round_up(unsigned_of(elements) * element_bytes_, page_bytes) + page_bytes;
}

std::uint64_t NpyReader::staging_offset(const Piece& piece, Index line) const {
  const std::uint64_t offset = file_offset(line, piece.first_element);
  if (piece.one_read) {
    return offset - round_down(file_offset(piece.first_line, piece.first_element), page_bytes);
  }
  return unsigned_of(line - piece.first_line) * slot_bytes(piece.elements) + offset % page_bytes;
}

NpyReader::Reads NpyReader::traffic(const TileRun& run) const {
  Reads total;
  for_each_piece(run, [&](const Piece& piece) {
    for_each_read(piece, [&](std::uint64_t offset, std::uint64_t bytes, std::uint64_t /*at*/) {
      total.bytes += std::min(bytes, file_bytes_ - offset);
      ++total.count;
    });
  });
  return total;
}

void NpyReader::read(const TileRun& run, Views<std::byte> tiles,
                     std::span<std::byte> staging) const {
  for_each_piece(run, [&](const Piece& piece) {
    for_each_read(piece, [&](std::uint64_t offset, std::uint64_t bytes, std::uint64_t at) {
      if (file_->read(offset, staging.subspan(at, bytes)) < std::min(bytes, file_bytes_ - offset)) {
        throw Error(ErrorKind::bad_input, file_->name() + ": it was truncated during the run");
      }
    });
    for (Index n = 0; header_.type.swapped && n < piece.lines; ++n) {
      swap_bytes(header_.type, staging.subspan(staging_offset(piece, piece.first_line + n),
                                               unsigned_of(piece.elements) * element_bytes_));
    }
    scatter(piece, run, tiles, staging.data());
  });
}

void NpyReader::scatter(const Piece& piece, const TileRun& run, Views<std::byte> tiles,
                        const std::byte* staging) const {
  const Index first_tile = downward_ ? run.i : run.j;
  const Index end = piece.first_element + piece.elements;
  const auto scalar_bytes = static_cast<Index>(bytes_of(scalar_));
  for (Index element = piece.first_element, count = 0; element < end; element += count) {
    const View<std::byte> tile = tiles[element / tile_.cols - first_tile];
    const Index along = element % tile_.cols;
    const Index element_stride = downward_ ? tile.cols : 1;
    const Index line_stride = downward_ ? 1 : tile.cols;
    count = std::min(end - element, tile_.cols - along);
    // When transposing, fill a few rows of the tile at a time, so that they stay in the cache.
    if (element_stride > 1) count = std::min<Index>(count, 16);

    const Index first_across = piece.first_line % tile_.rows;
    for (Index n = 0; n < piece.lines; ++n) {
      const std::byte* from = staging + staging_offset(piece, piece.first_line + n) +
                              unsigned_of(element - piece.first_element) * element_bytes_;
      const Index at = along * element_stride + (first_across + n) * line_stride;
      if (!decoder_(from, count, tile.data + at * scalar_bytes, element_stride)) {
        check_values(from, count, piece.first_line + n, element);
      }
    }
  }
}

void NpyReader::check_values(const std::byte* values, Index count, Index line,
                             Index element) const {
  const Decoder widen = decoder_for(header_.type, Scalar::complex128);
  std::complex<double> value;
  auto* slot = reinterpret_cast<std::byte*>(&value);
  for (; count > 0; --count, ++element, values += element_bytes_) {
    if (decoder_(values, 1, slot, 1)) continue;
    widen(values, 1, slot, 1);
    if (lengths_ && value.real() == HUGE_VAL) continue;
    NpyArray array{header_.type, header_.fortran_order, {header_.size.rows, header_.size.cols}};
    if (header_.dimensions == 1) array.shape = {size_.cols};
    refuse_npy_value(file_->name(), array, unsigned_of(line * size_.cols + element), value,
                     lengths_);
  }
}

}  // namespace outcore
