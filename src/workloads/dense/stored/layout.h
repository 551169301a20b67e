/// The facts and the sections of a dense factor file. See docs/factors.md.
#pragma once

#include <string_view>
#include <vector>

#include "io/copy.h"
#include "io/factors/factor_file.h"
#include "outcore/solve.h"

namespace outcore::dense {

/// A matrix with a block for each tile, row by row. A block holds its tile as strips of columns,
/// one after another. So a reader with narrower tiles than the writer's reads little that it does
/// not need.
struct TiledSection {
  static constexpr Index strip_columns = 128;

  std::string_view name;
  Tiling tiling;
  Scalar scalar;
  bool only_lower = false;  ///< The blocks of the tiles above the diagonal are empty.

  std::size_t block_of(Index i, Index j) const { return i * tiling.grid().cols + j; }
  std::uint64_t block_bytes(Index i, Index j) const;
  void append(const std::byte* tile, Extent extent, PageWriter& writer) const;

  /// Half of a reader's workspace is for pages, and half for their contents.
  FileCost cost(const ArrayPart& part, std::uint64_t workspace_bytes) const;
  /// Fills `to`, with zeros where blocks are empty. It may be complex though the section is real.
  void read(const FactorFile& file, const Target& to, std::span<std::byte> workspace) const;
};

struct DenseLayout {
  /// How solutions are refined, if they are.
  enum class Refining : std::uint8_t {
    none,
    quick,     ///< See `Goal::stops_early`.
    full,      ///< For as long as anything gains.
    rescaled,  ///< Likewise. See `RefinedFactors::is_rescaled`.
  };

  Method method;
  Tiling tiling;
  Scalar scalar;             ///< Of the factors.
  bool is_hermitian = true;  ///< These two are about LDLᵀ.
  bool is_rotated = false;
  Refining refining = Refining::none;
  double norm = 0;   ///< ‖A‖∞.
  double doubt = 0;  ///< As in `Findings`.

  /// Throws unless the file has the sections that its facts call for.
  static DenseLayout of(const FactorFile& file);
  /// Adds its facts and sections.
  void describe(FactorDirectory& directory) const;

  /// Those of the following that it has.
  std::vector<TiledSection> sections() const;
  TiledSection factors() const;
  TiledSection row_sums() const;
  TiledSection swaps() const;
  TiledSection inverse_of_d() const;
  TiledSection scales() const;
  TiledSection gauge() const;
  TiledSection matrix() const;

 private:
  TiledSection column(std::string_view name, Index width, Scalar type) const;
};

}  // namespace outcore::dense
