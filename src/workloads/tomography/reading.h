/// The tasks that read a scan, and that calibrate its detector.
#pragma once

#include "workloads/tomography/correction.h"
#include "workloads/tomography/geometry.h"
#include "workloads/tomography/scan.h"
#include "workloads/tomography/series.h"

namespace outcore::tomography {

/// An array of one block, which holds those rows of those views as they are stored.
Array read_images(GraphSeries& series, const Scan& scan, Span views, Span rows);

/// The blocks of the `Calibration` of some rows.
class CalibrationBlocks {
 public:
  /// Turns the views of `blocks` into the calibration. A kernel holds a copy of this.
  struct Planes {
    Calibration operator()(Views<const float> views) const;

    bool has_gain = false;
    bool has_dark = false;
    bool has_rings = false;
  };

  /// Adds the tasks that average the flat and dark fields.
  CalibrationBlocks(GraphSeries& series, const Scan& scan, Span rows);

  /// Adds a pass over these rows of the scan, which reads so many views at a time.
  void find_rings(Index read_views);
  std::vector<Block<float>> blocks() const;
  Planes planes() const { return planes_; }
  void discard() const { series_.discard(array_); }

 private:
  void average(const ArrayFile& field, Block<float> plane) const;

  GraphSeries& series_;
  const Scan& scan_;
  Span rows_;
  Array array_;
  Planes planes_;
};

}  // namespace outcore::tomography
