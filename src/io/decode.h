/// Turns a file's elements into one of the four scalar types.
#pragma once

#include <cstddef>
#include <span>

#include "io/element_type.h"

namespace outcore {

/// Converts `count` elements in native byte order, at any alignment, to every `stride`-th element
/// of `to`. Returns whether all the results are finite.
using Decoder = bool (*)(const std::byte* from, Index count, std::byte* to, Index stride);

/// `stored` must not be complex unless `to` is.
Decoder decoder_for(Scalar stored, Scalar to);

/// Widens `count` integers in native byte order, at any alignment. Negative ones keep their sign.
void widen_integers(ElementType type, const std::byte* from, Index count, std::uint64_t* to);

/// Puts elements of a swapped type into native byte order.
void swap_bytes(ElementType type, std::span<std::byte> elements);

}  // namespace outcore
