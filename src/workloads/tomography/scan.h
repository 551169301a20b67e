/// The inputs of a reconstruction.
#pragma once

#include "outcore/array_file.h"
#include "outcore/reconstruct.h"

namespace outcore::tomography {

struct Scan {
  ArrayFile projections;
  /// Each has two axes, or three if it is a stack.
  std::optional<ArrayFile> flat;
  std::optional<ArrayFile> dark;
  std::optional<double> flat_level;
  ScanGeometry geometry;  ///< With the scan's own angles, unless others were given.

  const std::string& name() const { return projections.info().name; }
  Index views() const { return projections.shape()[0]; }
  Index rows() const { return projections.shape()[1]; }
  Index columns() const { return projections.shape()[2]; }
  bool has_counts() const { return flat || flat_level; }
};

/// Finds the flat and dark fields and the angles that lie beside the projections, and checks the
/// shapes.
Scan open_scan(Runtime& runtime, const Input& input, const ReconstructOptions& options);

}  // namespace outcore::tomography
