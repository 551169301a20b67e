/// The angles of a scan's views, and how much each view counts.
#pragma once

#include <string>
#include <vector>

#include "outcore/reconstruct.h"
#include "workloads/tomography/geometry.h"

namespace outcore::tomography {

/// Throws unless the lengths and the arc make sense together.
void check_geometry(const ScanGeometry& geometry);

/// One over the source's distance in pixels at the axis, or 0 for a parallel beam.
double closeness_of(const ScanGeometry& geometry);
/// A pixel as it is seen at the axis.
double unit_of(const ScanGeometry& geometry);

MatrixFile open_angles(Runtime& runtime, const Input& angles);

/// In radians. `scan` is what messages call the projections. A dry run checks only the count of a
/// file's angles, and spreads them evenly.
std::vector<double> read_angles(Runtime& runtime, const ScanGeometry& geometry, Index views,
                                const std::string& scan, bool is_dry);

/// The views in their order round a circle, on which angles that differ by a `period` are one.
class Circle {
 public:
  Circle(const std::vector<double>& angles, double period);

  /// Whether no gap between views is much wider than is usual.
  bool is_closed() const { return is_closed_; }
  /// What the views stand for together. It starts after the widest gap.
  double arc() const { return arc_; }
  double mean_step() const { return arc_ / static_cast<double>(order_.size()); }
  /// How far along the arc an angle lies.
  double place_of(double angle) const;
  /// The part of the arc that is nearer to each view than to any other. Views at one angle share
  /// it.
  std::vector<double> shares() const;
  /// The views from the start of the arc on, and their places.
  const std::vector<Index>& order() const { return order_; }
  const std::vector<double>& places() const { return places_; }

 private:
  double period_;
  double start_ = 0;
  double arc_ = 0;
  bool is_closed_ = false;
  std::vector<Index> order_;
  std::vector<double> places_;
};

}  // namespace outcore::tomography
