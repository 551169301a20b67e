/// The header of NumPy's `.npy` format, versions 1 to 3 (see `numpy.lib.format`).
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "backends/disk/file.h"
#include "io/raw/raw_source.h"

namespace outcore {

constexpr std::string_view npy_magic = "\x93NUMPY";

/// Throws if the file is empty, or something else that NumPy writes.
bool starts_as_npy(const File& file);

/// Throws unless the file holds all of a numeric array.
RawArray read_npy_array(const File& file);

/// Reads the header, and turns to direct I/O.
std::shared_ptr<ArraySource> npy_source(const std::shared_ptr<File>& file);

/// As `read_npy_array`, for an array of `bytes`, header and all, inside an archive. `next` fills
/// its argument with the bytes that follow, or returns false.
RawArray read_npy_array(const std::string& name, std::uint64_t bytes,
                        const std::function<bool(std::span<std::byte>)>& next);

/// The bytes that start a file in C order.
std::string format_npy_header(Scalar scalar, const std::vector<Index>& shape);
/// `kind` is NumPy's letter, such as `i`, and `bytes` the size of an element.
std::string format_npy_header(char kind, std::uint64_t bytes, const std::vector<Index>& shape);

}  // namespace outcore
