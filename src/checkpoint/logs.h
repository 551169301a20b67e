#pragma once

#include <map>
#include <mutex>
#include <set>

#include "checkpoint/folder.h"

namespace outcore {

/// The blocks that the host program and the outputs have taken, pass by pass. Only the present
/// pass's entries are listed in memory.
class Logs {
 public:
  Logs(const CheckpointFolder& folder, const Manifest& manifest, std::uint64_t rank);

  /// Throws if the manifest's n-th log is damaged. `buffer` holds a `checksum_unit`.
  void verify(std::size_t n, std::span<std::byte> buffer) const;

  /// Passes come in order.
  void turn_to(std::uint64_t pass);
  /// These two are for what earlier runs logged in this pass.
  bool has(Version version) const { return found_.contains(version); }
  void read(Version version, std::span<std::byte> to) const;

  /// From any thread. It does nothing if that log has the version in this pass.
  void append(LogId id, Version version, std::span<const std::byte> bytes);
  /// Waits for the disk, and returns this rank's logs. Then it forgets those that are not `open`.
  std::vector<Manifest::Log> flush(const std::set<LogId>& open);
  /// Of an output that has been published.
  void close(LogId id);

 private:
  /// The bytes follow it.
  struct Head {
    std::uint64_t pass;
    Version version;
    std::uint64_t bytes;
    std::uint64_t checksum;  ///< Of those, plus that of the three words above.

    std::uint64_t own_checksum() const;
  };
  struct Reader {
    Manifest::Log log;
    File file;
    std::uint64_t next = 0;

    Head head_at(std::uint64_t offset) const;
    [[noreturn]] void refuse(std::uint64_t offset) const;
  };
  struct Writer {
    std::optional<File> file;
    std::uint64_t bytes = 0;
  };

  const CheckpointFolder& folder_;
  std::uint64_t rank_;
  std::optional<std::uint64_t> pass_;
  std::vector<Reader> readers_;
  std::map<Version, std::pair<const Reader*, std::uint64_t>> found_;
  std::mutex mutex_;  ///< Guards what follows.
  std::set<std::pair<LogId, Version>> logged_;
  std::map<LogId, Writer> writers_;
};

}  // namespace outcore
