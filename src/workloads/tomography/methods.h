/// The methods of reconstruction. Each adds its tasks to the work's series, up to the saves.
#pragma once

#include "workloads/tomography/volume_output.h"

namespace outcore::tomography {

/// Filtered back-projection, or for a cone FDK. Each row is read and filtered once, when the first
/// slab needs it, and dropped after the last.
void filtered_back_projection(const Work& work, const VolumeOutput& output);

struct Iterated {
  Index iterations = 0;
  double residual = 0;  ///< Relative to the line integrals.
  /// Of the graphs up to the last iteration. A dry run plans one, and takes the others to be alike.
  Statistics planned;
};

/// Gilbert, J. Theor. Biol. 36, 1972, with the weights of Gregor and Benson, IEEE Trans. Med.
/// Imaging 27, 2008.
Iterated sirt(const Work& work, const VolumeOutput& output);

/// Conjugate gradients for least squares: Hestenes and Stiefel, J. Res. NBS 49, 1952.
Iterated cgls(const Work& work, const VolumeOutput& output);

}  // namespace outcore::tomography
