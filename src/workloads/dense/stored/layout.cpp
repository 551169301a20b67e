#include "workloads/dense/stored/layout.h"

#include <fmt/core.h>

#include <array>
#include <cstring>

#include "support/scalars.h"
#include "workloads/common/kept_factors.h"

namespace outcore::dense {
namespace {

/// Calls `visit(block, offset, elements)` for stretches of the section, of at most `most_bytes`,
/// that together hold all of `part`. Each is some whole rows of one strip.
template <class Visit>
void for_each_stretch(const TiledSection& section, const ArrayPart& part, std::uint64_t most_bytes,
                      const Visit& visit) {
  const Extent tile = section.tiling.tile;
  const auto element = static_cast<Index>(bytes_of(section.scalar));
  const Index bottom = part.begin[0] + part.size[0];
  for (Index i = part.begin[0] / tile.rows; i * tile.rows < bottom; ++i) {
    for (Index col = part.begin[1]; col < part.begin[1] + part.size[1];) {
      const Index j = col / tile.cols;
      if (section.only_lower && j > i) break;
      const Extent extent = section.tiling.extent_of(i, j);
      const Index left = col % tile.cols / section.strip_columns * section.strip_columns;
      const Index width = std::min(section.strip_columns, extent.cols - left);
      const Index at_once = static_cast<Index>(most_bytes) / (width * element);
      const Index end = std::min(extent.rows, bottom - i * tile.rows);
      for (Index row = std::max<Index>(0, part.begin[0] - i * tile.rows); row < end;
           row += at_once) {
        visit(section.block_of(i, j), (left * extent.rows + row * width) * element,
              ArrayPart{{i * tile.rows + row, j * tile.cols + left},
                        {std::min(at_once, end - row), width}});
      }
      col = j * tile.cols + left + width;
    }
  }
}

/// The most that one request can bring, wherever in a page it starts.
std::uint64_t longest_stretch(std::uint64_t workspace_bytes) {
  return (workspace_bytes / 2 / page_bytes - 1) * page_contents;
}

void require_blocks(const FactorFile& file, const TiledSection& section) {
  const std::vector<std::uint64_t>& lengths = file.lengths(section.name);
  const Extent grid = section.tiling.grid();
  bool fits = std::ssize(lengths) == grid.rows * grid.cols;
  for (Index n = 0; fits && n < std::ssize(lengths); ++n)
    fits = lengths[n] == section.block_bytes(n / grid.cols, n % grid.cols);
  if (!fits) file.refuse(fmt::format("section {} does not fit its facts", section.name));
}

}  // namespace

std::uint64_t TiledSection::block_bytes(Index i, Index j) const {
  const Extent extent = tiling.extent_of(i, j);
  return only_lower && j > i ? 0 : extent.rows * extent.cols * bytes_of(scalar);
}

void TiledSection::append(const std::byte* tile, Extent extent, PageWriter& writer) const {
  const std::uint64_t element = bytes_of(scalar);
  for (Index left = 0; left < extent.cols; left += strip_columns) {
    const std::uint64_t bytes = std::min(strip_columns, extent.cols - left) * element;
    for (Index row = 0; row < extent.rows; ++row)
      writer.append({tile + (row * extent.cols + left) * element, bytes});
  }
}

FileCost TiledSection::cost(const ArrayPart& part, std::uint64_t workspace_bytes) const {
  FileCost all;
  for_each_stretch(*this, part, longest_stretch(workspace_bytes),
                   [&](std::size_t /*block*/, std::uint64_t offset, const ArrayPart& elements) {
                     const FileCost one = FactorFile::cost(
                         offset, elements.size[0] * elements.size[1] * bytes_of(scalar),
                         workspace_bytes / 2);
                     all = {all.bytes + one.bytes, all.requests + one.requests};
                   });
  return all;
}

void TiledSection::read(const FactorFile& file, const Target& to,
                        std::span<std::byte> workspace) const {
  const auto& [begin, size] = to.part;
  if (only_lower && begin[1] + size[1] > begin[0])
    std::memset(to.data, 0, size[0] * size[1] * bytes_of(to.scalar));
  const ArrayInfo info{file.name(), {tiling.size.rows, tiling.size.cols}, scalar};
  const std::span<std::byte> contents = workspace.subspan(workspace.size() / 2);
  for_each_stretch(*this, to.part, longest_stretch(workspace.size()),
                   [&](std::size_t block, std::uint64_t offset, const ArrayPart& elements) {
                     file.read(
                         name, block, offset,
                         contents.first(elements.size[0] * elements.size[1] * bytes_of(scalar)),
                         workspace.first(workspace.size() / 2));
                     copy_overlap(info, piece_at(elements, contents.data(), scalar), to);
                   });
}

DenseLayout DenseLayout::of(const FactorFile& file) {
  const SolveResult result = workload::result_in(file);
  const Index order = result.run.size.rows;
  constexpr Index longest_side = Index{1} << 28;
  DenseLayout layout{
      result.method,
      {{order, order},
       {file.integer("tile_rows", 1, longest_side), file.integer("tile_columns", 1, longest_side)}},
      workload::scalar_in(file, "factor_type")};
  if (layout.method == Method::ldlt) {
    layout.is_hermitian = file.choice("symmetry", {"hermitian", "symmetric"}) == 0;
    layout.is_rotated = file.choice("rotation", {"none", "butterfly"}) == 1;
  }
  layout.refining =
      static_cast<Refining>(file.choice("refinement", {"none", "quick", "full", "rescaled"}));
  layout.norm = file.real("norm");
  layout.doubt = file.real("doubt");
  const bool is_mixed = layout.refining == Refining::quick &&
                        result.run.scalar == with_precision(layout.scalar, Precision::float64);
  const bool is_square = layout.tiling.tile.rows == layout.tiling.tile.cols;
  if (layout.method == Method::sparse || (layout.method != Method::lu && !is_square) ||
      (layout.scalar != result.run.scalar && !is_mixed) || !(layout.doubt >= 0))
    file.refuse("its facts contradict each other");
  for (const TiledSection& section : layout.sections()) require_blocks(file, section);
  return layout;
}

void DenseLayout::describe(FactorDirectory& directory) const {
  const auto note = [&](const char* fact, const auto& value) {
    directory.facts[fact] = fmt::format("{}", value);
  };
  note("tile_rows", tiling.tile.rows);
  note("tile_columns", tiling.tile.cols);
  note("factor_type", name_of(scalar));
  if (method == Method::ldlt) {
    note("symmetry", is_hermitian ? "hermitian" : "symmetric");
    note("rotation", is_rotated ? "butterfly" : "none");
  }
  note("refinement", std::array{"none", "quick", "full", "rescaled"}[index(refining)]);
  note("norm", norm);
  note("doubt", doubt);
  for (const TiledSection& section : sections()) {
    std::vector<std::uint64_t>& lengths = directory.sections[std::string(section.name)];
    const Extent grid = section.tiling.grid();
    lengths.resize(grid.rows * grid.cols);
    for (Index n = 0; n < std::ssize(lengths); ++n)
      lengths[n] = section.block_bytes(n / grid.cols, n % grid.cols);
  }
}

std::vector<TiledSection> DenseLayout::sections() const {
  std::vector all{factors(), row_sums()};
  if (method != Method::cholesky) all.push_back(swaps());
  if (method == Method::ldlt) all.push_back(inverse_of_d());
  if (refining != Refining::none) all.insert(all.end(), {scales(), gauge(), matrix()});
  return all;
}

TiledSection DenseLayout::factors() const {
  return {"factors", tiling, scalar, method != Method::lu};
}
TiledSection DenseLayout::row_sums() const { return column("row_sums", 1, matrix().scalar); }
TiledSection DenseLayout::swaps() const { return column("swaps", 1, Scalar::int32); }
TiledSection DenseLayout::inverse_of_d() const { return column("inverse_of_d", 2, scalar); }
TiledSection DenseLayout::scales() const { return column("scales", 2, Scalar::float64); }
TiledSection DenseLayout::gauge() const { return column("gauge", 2, Scalar::float64); }
TiledSection DenseLayout::matrix() const {
  return {"matrix", tiling, with_precision(scalar, Precision::float64)};
}

TiledSection DenseLayout::column(std::string_view name, Index width, Scalar type) const {
  return {name, {{tiling.size.rows, width}, {tiling.tile.rows, width}}, type};
}

}  // namespace outcore::dense
