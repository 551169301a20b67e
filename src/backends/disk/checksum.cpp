#include "backends/disk/checksum.h"

#include <xxhash.h>
// With this header, the same calls use the widest vectors that the processor has.
#if __has_include(<xxh_x86dispatch.h>) && defined(__x86_64__)
#include <xxh_x86dispatch.h>
#endif

#include <algorithm>

namespace outcore {

std::uint64_t checksum(std::span<const std::byte> bytes, std::uint64_t offset) {
  std::uint64_t sum = 0;
  for (std::uint64_t at = 0; at < bytes.size(); at += checksum_unit) {
    sum += XXH3_64bits_withSeed(&bytes[at], std::min(checksum_unit, bytes.size() - at),
                                (offset + at) / checksum_unit);
  }
  return sum;
}

std::uint64_t seeded_checksum(std::span<const std::byte> bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace outcore
