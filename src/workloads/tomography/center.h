/// Finds the centre of rotation. Each ray is measured again from the other side, in the column that
/// mirrors its own about the centre. So the centre is where such pairs agree best.
#pragma once

#include <optional>
#include <vector>

#include "outcore/view.h"
#include "workloads/tomography/angles.h"

namespace outcore::tomography {

class CenterSearch {
 public:
  CenterSearch(const std::vector<double>& scan_angles, double closeness);

  /// The views that `find` needs, in rising order.
  const std::vector<Index>& views() const { return views_; }
  /// `sinogram` has a row of line integrals for each of those views, and is smoothed in place.
  /// There is no result if the rays agree about no column.
  std::optional<double> find(View<float> sinogram) const;

 private:
  /// A view between two rows of the sinogram, or a little beyond one of them.
  struct Between {
    Index before;
    Index after;
    float share;  ///< Of `after`.
  };

  std::optional<Between> view_at(double angle) const;
  /// From 0 if the pairs about the column `twice / 2` are equal, to about 1 if they are unrelated.
  double mismatch(View<const float> sinogram, Index twice, Index stride, double variance) const;

  double closeness_;
  std::vector<Index> views_;
  std::vector<Index> probes_;     ///< The rows whose rays are compared with their opposites.
  std::vector<double> angles_;    ///< Of the rows.
  std::optional<Circle> circle_;  ///< Likewise.
  double step_ = 0;               ///< Between the views that are interpolated.
};

}  // namespace outcore::tomography
