/// A reconstruction in the terms that the kernels use.
#pragma once

#include <vector>

#include "workloads/tomography/geometry.h"
#include "workloads/tomography/scan.h"

namespace outcore::tomography {

struct Problem {
  const Scan& scan;
  const ReconstructOptions& options;
  const std::vector<double>& angles;
  double center = 0;  ///< Among the scan's own columns.
  /// Filtered rows reach as far on one side of the axis as on the other. So many of their columns
  /// come before the scan's first.
  Index lead_columns = 0;
  Geometry geometry = {};
  Span written = {};  ///< The slices of the output.
  Span solved = {};   ///< Those, and any that an iteration needs beside them.
  Span rows = {};     ///< Those that the solved slices see.

  bool is_direct() const { return options.method == ReconstructMethod::fbp; }
  Weights weights() const { return is_direct() ? Weights::interpolating : Weights::ray_lengths; }
};

/// Throws if the volume does not suit the scan. By default a picture shows the middle slice.
Problem pose_problem(const Scan& scan, const ReconstructOptions& options,
                     const std::vector<double>& angles, double center, bool is_picture);

}  // namespace outcore::tomography
