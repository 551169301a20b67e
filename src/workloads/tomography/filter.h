/// Weights and filters the rows of projections, and lays them out in bands.
///
/// For a parallel beam that is the first half of filtered back-projection (Kak and Slaney,
/// Principles of Computerized Tomographic Imaging, 1988, chapter 3). For a cone it is that of FDK
/// (Feldkamp, Davis and Kress, J. Opt. Soc. Am. A 1, 1984). An iterative method's rows are not
/// filtered.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "workloads/tomography/angles.h"
#include "workloads/tomography/correction.h"
#include "workloads/tomography/problem.h"

namespace outcore::tomography {

class RowFilter {
 public:
  explicit RowFilter(const Problem& problem);
  ~RowFilter();

  /// What it holds, and what a call of `fill_bands` allocates.
  static std::uint64_t table_bytes(const Problem& problem);
  static std::uint64_t working_bytes(const Problem& problem);
  /// For each row of one view.
  double flops() const;
  /// Says what the views lack for a sound result, or is empty.
  std::string warning_about_views() const;
  /// A warning about the rows that this process has filtered so far, or nothing.
  std::string warning_about_rows() const;

  /// Writes one view of each band, which is their `place`th. `image` and `calibration` hold `rows`.
  void fill_bands(Index view, Span rows, const float* image, const Calibration& calibration,
                  Views<float> bands, Index place) const;

 private:
  struct Ramp;

  std::vector<float> column_weights(Index view) const;
  /// The share of a ray among all that measure the same line.
  double redundancy_weight(Index view, double across) const;

  void note_empty_row(Index view, Index row) const;

  const Problem& problem_;
  Circle turn_;
  /// Whether some rays of a whole turn have no opposite, as the axis is off the detector's middle.
  bool is_offset_;
  std::vector<double> shares_;
  std::unique_ptr<const Ramp> ramp_;
  mutable std::mutex mutex_;
  mutable std::optional<std::pair<Index, Index>> first_empty_row_;  ///< Its view comes first.
};

}  // namespace outcore::tomography
