/// A tiny job of each workload. Its inputs lie in the working directory, and its outputs in `out`.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "outcore/runtime.h"

namespace outcore::testing {

struct Job {
  std::string name;
  /// Writes the inputs.
  std::function<void(Runtime&)> prepare;
  std::function<void(Runtime&)> run;
  /// `Budget::most_spare`, with which it spills; none for a job that cannot.
  std::optional<std::uint64_t> spare = 0;
  std::string device = "cpu";
  bool has_checkpoints = false;
  /// It catches a failure of its own, which may hide a fault at the same moment.
  bool recovers = false;
};

std::vector<Job> all_jobs();

}  // namespace outcore::testing
