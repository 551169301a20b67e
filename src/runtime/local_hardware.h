/// What is known of this computer's speeds.
#pragma once

#include <filesystem>
#include <optional>

#include "machine/hardware.h"
#include "outcore/runtime.h"

namespace outcore {

/// Throws unless the directory that `options` names, if any, exists.
std::filesystem::path scratch_directory(const Options& options);

/// Where in `cache_folder` the measurements are kept. Nodes may share a home, and jobs on a node
/// may have different cores and disks, so the name holds all three.
std::filesystem::path hardware_cache(const std::filesystem::path& scratch);

/// None if the cache is absent or damaged.
std::optional<Hardware> cached_hardware(const std::filesystem::path& scratch);

}  // namespace outcore
