/// A first look at a few views, which checks what they hold and finds the centre of rotation.
#pragma once

#include "workloads/tomography/center.h"
#include "workloads/tomography/layout.h"
#include "workloads/tomography/series.h"

namespace outcore::tomography {

class Survey {
 public:
  Survey(const Scan& scan, const ReconstructOptions& options, const std::vector<double>& angles);

  /// What its tasks hold beside the rows that they read.
  std::uint64_t held_bytes() const;
  /// Throws for counts that have no flat field, and for a flat field or views that are dark.
  /// Returns the centre, unless that was given or cannot be found.
  std::optional<double> run(GraphSeries& series, const Layout& layout) const;

 private:
  struct Findings;

  Findings look_at(GraphSeries& series, const Layout& layout, Span rows) const;
  void add_stripe(GraphSeries& series, const Layout& layout, Span rows, Block<float> sinogram,
                  Findings& findings) const;

  const Scan& scan_;
  const ReconstructOptions& options_;
  std::optional<CenterSearch> search_;
  std::vector<Index> views_;
};

}  // namespace outcore::tomography
