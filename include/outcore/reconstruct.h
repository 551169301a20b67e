/// Volumes from the projections of a CT scan. docs/reconstruct.md describes the geometry.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "outcore/workload.h"

namespace outcore {

/// How a scan was taken. All lengths are in one unit, and attenuation is for each such unit.
struct ScanGeometry {
  /// From the source to the axis, and from the source to the detector. Without them, the beam is
  /// parallel.
  std::optional<double> source_distance = {};
  std::optional<double> detector_distance = {};
  double pixel = 1;
  /// The column, counted from 0, on which the axis is seen. By default it is found from the scan.
  std::optional<double> center = {};
  /// The row that a cone meets at a right angle. By default it is the middle one.
  std::optional<double> center_row = {};
  /// A vector with an angle for each view, in degrees unless `radians` is set.
  std::optional<Input> angles = {};
  bool radians = false;
  /// Without angles, view n of N is at n·arc/N degrees. By default it is 180, or 360 for a cone.
  std::optional<double> arc = {};
};

enum class ReconstructMethod : std::uint8_t { fbp, sirt, cgls };
enum class RampFilter : std::uint8_t { ramp, shepp_logan, cosine, hamming, hann };

struct ReconstructOptions {
  ScanGeometry geometry = {};
  /// Images without the object, and without the beam: one, or a stack that is averaged. By default
  /// they are those that lie beside the projections.
  std::optional<Input> flat = {};
  std::optional<Input> dark = {};
  /// In place of `flat`: what each pixel counts without the object.
  std::optional<double> flat_level = {};
  /// The projections are line integrals, however they look and whatever lies beside them.
  bool line_integrals = false;
  bool remove_rings = false;

  ReconstructMethod method = ReconstructMethod::fbp;
  std::optional<RampFilter> filter = {};  ///< For `fbp`.
  bool truncated = false;                 ///< For `fbp`: the object is wider than the detector.
  std::optional<Index> iterations = {};   ///< For `sirt` and `cgls`.
  IterationLog log = {};

  /// The side of a slice in voxels. By default the slice holds all that the detector sees.
  std::optional<Index> size = {};
  /// The side of a voxel. By default it is a pixel, as seen at the axis.
  std::optional<double> voxel = {};
  /// The first slice to write, and the one after the last. By default all are written, or to a
  /// picture the middle one.
  std::optional<std::pair<Index, Index>> slices = {};
  RunOptions run = {};
};

struct ReconstructResult {
  RunReport run;
  std::vector<Index> shape;  ///< Of what is written: slices, rows and columns.
  std::vector<Index> tile;
  Index first_slice = 0;
  Index views = 0;
  double center = 0;  ///< A dry run does not look for it, and takes the middle.
  bool is_center_found = false;
  double voxel = 0;
  Index iterations = 0;
  /// The norm of the last iteration's residual, over that of the line integrals.
  double residual = 0;
};

/// `scan` is an array of the shape (views, rows, columns), a Data Exchange file, or a folder of
/// TIFF files. The volume has the axes (z, y, x) with z along the axis, in single precision.
ReconstructResult reconstruct(Runtime& runtime, const Input& scan, const Output& volume,
                              const ReconstructOptions& options = {});

}  // namespace outcore
