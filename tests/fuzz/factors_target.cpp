#include <cstring>

#include "fuzz/targets.h"
#include "workloads/dense/stored/layout.h"

namespace outcore::fuzz {
namespace {

/// Whole pages with the right checksums. An input is too short to hold the blocks, so zeros follow
/// it, up to as many pages as the low byte of its seed says.
std::string with_sealed_pages(std::string_view input) {
  std::string bytes(input);
  bytes.resize(std::max(page_bytes, round_up(bytes.size(), page_bytes)));
  std::uint64_t seed = 0;
  std::memcpy(&seed, &bytes[factor_magic.size() + sizeof factor_version], sizeof seed);
  bytes.resize(std::max(bytes.size(), seed % 256 * page_bytes));
  const std::span<std::byte> pages = std::as_writable_bytes(std::span(bytes));
  for (std::uint64_t n = 0; n < pages.size() / page_bytes; ++n)
    seal_page(pages.subspan(n * page_bytes, page_bytes), seed, n);
  return bytes;
}

}  // namespace

void feed_factors(Rig& rig, std::string_view input) {
  // No mutation would get past the checksums, so only one in eight keeps its own.
  const std::string bytes = input.size() % 8 == 3 ? std::string(input) : with_sealed_pages(input);
  const FactorFile file(std::make_shared<File>(File::open(rig.write("f", bytes), rig.meter)));
  demand(file.file_bytes() == bytes.size(), "a factor file is as long as it says");
  file.choice("kind", {"dense"});
  const std::span<std::byte> workspace = rig.memory().first(64 * kib);
  std::byte* tile = rig.memory().data() + workspace.size();
  for (const dense::TiledSection& section : dense::DenseLayout::of(file).sections()) {
    const Extent size = section.tiling.size;
    const Cuts cuts({size.rows, size.cols}, {3, 5});
    for (Index n = 0; n < std::min<Index>(cuts.blocks(), 100); ++n) {
      const std::uint64_t before = rig.meter->read;
      section.read(file, {cuts.part(n), tile, section.scalar}, workspace);
      demand(rig.meter->read - before == section.cost(cuts.part(n), workspace.size()).bytes,
             "a read costs what was planned");
    }
  }
}

}  // namespace outcore::fuzz
