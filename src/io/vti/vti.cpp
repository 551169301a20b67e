#include "io/vti/vti.h"

#include <fmt/core.h>

#include <bit>

namespace outcore {

std::string format_vti_header(const ArrayOutput::Contents& contents) {
  std::vector<Index> grid(contents.shape.rbegin(),
                          contents.shape.rend() - (contents.has_members ? 1 : 0));
  grid.resize(3, 1);
  const int bits = contents.precision == Precision::float32 ? 32 : 64;
  const Index member_bytes = 8 + grid[0] * grid[1] * grid[2] * bits / 8;
  const auto name_of = [&](Index member) {
    return contents.has_members ? fmt::format("{}_{}", contents.name, member) : contents.name;
  };
  std::string arrays;
  for (Index n = 0; n < (contents.has_members ? contents.shape[0] : 1); ++n) {
    arrays += fmt::format(R"(<DataArray type="Float{}" Name="{}" format="appended" offset="{}"/>)",
                          bits, name_of(n), n * member_bytes) +
              "\n";
  }
  return fmt::format(
      R"(<?xml version="1.0"?>
<VTKFile type="ImageData" version="1.0" byte_order="{0}Endian" header_type="UInt64">
<ImageData WholeExtent="{1}" Origin="0 0 0" Spacing="1 1 1">
<Piece Extent="{1}">
<PointData Scalars="{2}">
{3}</PointData>
</Piece>
</ImageData>
<AppendedData encoding="raw">
_)",
      std::endian::native == std::endian::little ? "Little" : "Big",
      fmt::format("0 {} 0 {} 0 {}", grid[0] - 1, grid[1] - 1, grid[2] - 1), name_of(0), arrays);
}

}  // namespace outcore
