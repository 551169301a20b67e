/// What a checkpoint consists of. docs/checkpoints.md gives the format.
#pragma once

#include <string>
#include <vector>

#include "checkpoint/lineage.h"

namespace outcore {

/// Where a version's bytes are, in a file of the rank that wrote them. A mark has none.
struct Record {
  Version version = 0;
  std::uint64_t rank = 0;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  std::uint64_t checksum = 0;
};

struct Manifest {
  struct Input {
    std::uint64_t bytes;
    std::uint64_t checksum;
    bool operator==(const Input&) const = default;
  };
  struct Log {
    std::uint64_t id;
    std::uint64_t rank;
    std::uint64_t bytes;
  };

  std::string job;
  std::vector<Input> inputs;
  std::vector<std::string> pins;
  std::uint64_t pass = 0;  ///< The one that was under way.
  std::vector<std::uint64_t> failed_passes;
  std::vector<std::string> failures;        ///< Of each of those. The host program went on.
  std::uint64_t outputs = 0;                ///< How many had been opened,
  std::vector<std::uint64_t> open_outputs;  ///< and those that were not yet published.
  std::vector<Log> logs;
  std::vector<Record> records;  ///< By rising version.

  const Record* find(Version version) const;
};

std::string format_manifest(const Manifest& manifest);
/// `name` is its file's.
Manifest parse_manifest(std::string_view bytes, const std::string& name);

[[noreturn]] void throw_damaged(const std::string& file, const std::string& cause);

}  // namespace outcore
