#pragma once

#include "backends/disk/output_tree.h"
#include "outcore/source.h"

namespace outcore {

/// Writes an array of Zarr 3, with a file for each chunk.
///
/// If the array comes in tiles, the chunks follow those, and are compressed. Otherwise they are
/// left as they are, since only such chunks can take any parts, in any order, with no workspace.
class ZarrWriter {
 public:
  /// `result.chunk` is the tile, if there is one.
  explicit ZarrWriter(const ArrayInfo& result);

  /// What a sink that uses this says of itself.
  const ArrayInfo& info() const { return info_; }
  FileCost cost(const ArrayPart& part) const;

  void write_metadata(const OutputTree& tree) const;
  /// As `ArraySink::write`. Without a workspace, there must be one piece, which holds just `part`,
  /// in C order.
  void write(const OutputTree& tree, const ArrayPart& part, std::span<const Piece> pieces,
             std::span<std::byte> workspace) const;

 private:
  bool is_compressed() const { return !info_.chunk.empty(); }
  void write_compressed(const File& file, const ArrayPart& chunk, std::span<const Piece> pieces,
                        std::span<std::byte> workspace) const;
  void write_plain(const File& file, const ArrayPart& chunk, const ArrayPart& part,
                   std::span<const Piece> pieces, std::span<std::byte> workspace) const;

  ArrayInfo info_;
  std::vector<Index> chunk_;
  std::uint64_t chunk_bytes_;
};

/// Throws unless `folder` is empty, or holds one Zarr array and nothing else. `name` is what
/// messages call it. It looks into the folders of chunks only if it `is_thorough`.
void require_only_zarr_array(const std::filesystem::path& folder, const std::string& name,
                             bool is_thorough);

}  // namespace outcore
