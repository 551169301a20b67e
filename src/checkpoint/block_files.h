#pragma once

#include <map>

#include "checkpoint/folder.h"
#include "checkpoint/staging.h"

namespace outcore {

/// The blocks of a checkpoint: a file for each rank, read and written with direct I/O.
class BlockFiles {
 public:
  /// Returns so many bytes of the n-th block from an offset on: in place, or in the buffer, which
  /// has that length.
  using Source =
      std::function<std::span<const std::byte>(std::size_t, std::uint64_t, std::span<std::byte>)>;

  /// Opens the files that `manifest` names.
  BlockFiles(const CheckpointFolder& folder, const Staging& staging, const Manifest& manifest);

  /// Throws if it is damaged, as the next does.
  void verify(const Record& record, std::span<std::byte> buffer) const;
  void read(const Record& record, std::byte* to) const;

  /// Writes blocks of one rank where `committed` has none, gives the records their offsets and
  /// checksums, and waits for the disk. `copied` is told how many, from the first on, it is done
  /// with.
  void write(std::span<Record> records, const Manifest& committed,
             const std::function<void(std::size_t)>& copied, const Source& source);

 private:
  const CheckpointFolder& folder_;
  const Staging& staging_;
  std::map<std::uint64_t, File> readable_;
  std::optional<File> own_;
};

}  // namespace outcore
