/// The options that say how a CT scan was taken.
#pragma once

#include "cli/option.h"
#include "outcore/reconstruct.h"

namespace outcore::cli {

inline std::vector<Option> options_of_scans(ScanGeometry& geometry, const char* usual_center) {
  return {
      option("--center", "COLUMN", geometry.center, real,
             fmt::format("Where the axis is seen, counted from 0. By default {}", usual_center)),
      option("--source-distance", "D", geometry.source_distance, real,
             "For a cone: from the source to the axis"),
      option("--detector-distance", "D", geometry.detector_distance, real,
             "For a cone: from the source to the detector"),
      option("--center-row", "ROW", geometry.center_row, real,
             "The row that a cone meets at a right angle. By default the middle one"),
      option("--pixel", "P", geometry.pixel, real,
             "The side of a detector's pixel, in the unit of all other lengths. By default 1"),
      option("--angles", "FILE", geometry.angles, path,
             "An angle for each view, in degrees: text, .npy, Zarr or HDF5"),
      flag("--radians", geometry.radians, "The angles are in radians"),
      option("--arc", "DEGREES", geometry.arc, real,
             "The views are spread evenly over this. By default 180, or 360 for a cone")};
}

}  // namespace outcore::cli
