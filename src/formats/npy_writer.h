#pragma once

#include <span>

#include "backends/disk/file.h"
#include "formats/element_type.h"

namespace outcore {

/// Writes tiles that lie side by side to their place in a `.npy` file in C order.
///
/// Rows start at any offset, so this goes through the page cache, which merges the sectors that
/// neighbouring runs share. Each `staging` buffer's worth is on the disk before the next is
/// written.
void write_npy_tiles(const File& file, std::uint64_t data_offset, const Tiling& tiling,
                     Scalar scalar, const TileRun& run, Views<const std::byte> tiles,
                     std::span<std::byte> staging);

}  // namespace outcore
