/// The task that the CUDA plug-in also has a kernel for. See `support/launch.h`.
#pragma once

#include "workloads/tomography/geometry.h"

namespace outcore::tomography {

/// Its operands are the directions of all views, the bands, and the brick. On a GPU the weights are
/// `Weights::interpolating`.
struct BackProjection {
  static constexpr const char* name = "back_project";
  Projection projection;
};

}  // namespace outcore::tomography
