/// Sizes, as people write them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace outcore {

/// Reads `512M`, `1.5G`, `2GiB` or `2gb`. Units are powers of 1024; a bare number is bytes.
std::uint64_t parse_size(std::string_view text);
/// Writes a size for people, as in `1.5 GiB`.
std::string format_size(std::uint64_t bytes);

}  // namespace outcore
