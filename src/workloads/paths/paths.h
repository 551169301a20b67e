#pragma once

#include "outcore/shortest_paths.h"

namespace outcore::paths {

/// `apsp` by blocked Floyd–Warshall. The caller has checked the options.
ApspResult find_distances(Runtime& runtime, const Inputs& weights, const ApspOptions& options);

}  // namespace outcore::paths
