/// What the readers of `.npy` data say of a bad element. `n` counts elements in the file's order.
#pragma once

#include "formats/npy_header.h"

namespace outcore {

/// Throws "`name`: element [i, j] `cause`".
[[noreturn]] void refuse_npy_element(const std::string& name, const NpyArray& array,
                                     std::uint64_t n, const std::string& cause);

/// For a `value` that is not finite, or would not be in single precision. A `length` may be +∞.
[[noreturn]] void refuse_npy_value(const std::string& name, const NpyArray& array, std::uint64_t n,
                                   std::complex<double> value, bool length);

}  // namespace outcore
