/// Exact projections of ellipsoids, to try a reconstruction on.
#pragma once

#include "outcore/reconstruct.h"

namespace outcore {

/// Writes the line integrals through a head that fills a volume of `size`³ default voxels, on a
/// detector of `size`² pixels. By default there are as many views as `geometry` has angles, or else
/// 1.5 times `size`.
RunReport generate_phantom(Runtime& runtime, Index size, std::optional<Index> views,
                           const ScanGeometry& geometry, const Output& output,
                           const RunOptions& options);

}  // namespace outcore
