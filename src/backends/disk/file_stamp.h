#pragma once

#include <cstdint>
#include <string>

namespace outcore {

/// What the file system records of a file. It tells whether the contents have changed, without
/// reading them.
struct FileStamp {
  /// On a network file system, this asks the server. `name` is what messages call the file.
  static FileStamp of(int fd, const std::string& name);

  /// Returns when a write would give the file a later time. The clock of files moves in ticks, so
  /// one that was written a moment ago could be written again with the same time.
  void wait_for_next_tick() const;
  /// Whether the file, which had the stamp `earlier` at `path`, still has the same contents.
  bool has_contents_of(const FileStamp& earlier, const std::string& path) const;

  bool operator==(const FileStamp&) const = default;

  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t bytes = 0;
  std::uint64_t modified_ns = 0;  ///< A writer can set this back.
  std::uint64_t changed_ns = 0;   ///< None can set this, but the fields below move it too.
  std::uint32_t links = 0;
  std::uint32_t mode = 0;
  std::uint32_t owner = 0;
  std::uint32_t group = 0;
};

}  // namespace outcore
