/// The checks that all ranks were given one job. Every rank makes each call.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "backends/disk/file.h"
#include "run/team.h"

namespace outcore {

/// `job` has a line for each option.
void require_same_job(Team& team, const std::string& job);

/// Throws unless the input that each rank calls `name` has the same `digest` on all.
void require_same_input(Team& team, const std::string& name, std::uint64_t digest);

class InputComparer {
 public:
  /// Throws unless each rank has opened the same file, or a copy of it. Copies are read through,
  /// once. `poll` is called meanwhile.
  void require_same(Team& team, const File& file, const std::function<void()>& poll);

 private:
  std::uint64_t checksum_of(const File& file, const std::function<void()>& poll);

  std::vector<std::pair<FileStamp, std::uint64_t>> checksums_;
};

}  // namespace outcore
