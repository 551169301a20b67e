#pragma once

#include <cstdint>
#include <span>

#include "support/units.h"

namespace outcore {

constexpr std::uint64_t checksum_unit = mib;

/// The sum of XXH3 over each MiB, seeded with its number. `bytes` start at `offset`, a multiple of
/// that, so the checksums of a whole's parts add up to its own.
std::uint64_t checksum(std::span<const std::byte> bytes, std::uint64_t offset = 0);

/// XXH3 of 64 bits.
std::uint64_t seeded_checksum(std::span<const std::byte> bytes, std::uint64_t seed);

}  // namespace outcore
