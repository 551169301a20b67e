/// The CPU's projectors, between a box of voxels and bands of projections.
#pragma once

#include "outcore/kernel.h"
#include "workloads/tomography/geometry.h"

namespace outcore::tomography {

/// Adds the views to the voxels, one view after another. `directions` are those of all the scan's
/// views.
void back_project(const Projection& projection, Workers& workers, const Direction* directions,
                  Views<const float> bands, float* voxels);

/// Adds the voxels to the views. It is the transpose of `back_project` with `Weights::ray_lengths`.
void forward_project(const Projection& projection, Workers& workers, const Direction* directions,
                     const float* voxels, Views<float> bands);

}  // namespace outcore::tomography
