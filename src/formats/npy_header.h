/// The header of NumPy's `.npy` format, versions 1 to 3 (see `numpy.lib.format`).
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "backends/disk/file.h"
#include "formats/element_type.h"

namespace outcore {

constexpr std::string_view npy_magic = "\x93NUMPY";

struct NpyHeader {
  ElementType type;
  bool fortran_order = false;
  int dimensions = 2;
  Extent size;  ///< A vector is a column.
  std::uint64_t data_offset = 0;
};

/// Throws unless the file holds all of a numeric array of one or two dimensions.
NpyHeader read_npy_header(const File& file);

/// The bytes that start a file in C order.
std::string format_npy_header(Scalar scalar, Extent size, int dimensions);

}  // namespace outcore
