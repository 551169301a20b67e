/// Measuring this computer, so that its plans and predictions rest on its own speeds.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "outcore/options.h"

namespace outcore {

struct MeasuredMachine {
  std::string json;     ///< A machine file, for `Options::machine`.
  std::string summary;  ///< A few lines for people.
  std::vector<std::string> warnings;
};

/// Finds and times the cores, the disk under `options.scratch` and the GPUs that `options.device`
/// names, in a few seconds and within `options.memory`. The result is cached for later runtimes,
/// and written to `output` unless that is empty.
MeasuredMachine measure_machine(const Options& options = {},
                                const std::filesystem::path& output = {});

}  // namespace outcore
