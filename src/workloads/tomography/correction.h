/// From a detector's counts to line integrals, a row at a time.
#pragma once

#include <span>

#include "outcore/view.h"

namespace outcore::tomography {

/// What is known of the pixels in some rows. Each plane may be null.
struct Calibration {
  Calibration from(Index pixel) const {
    const auto moved = [&](const float* plane) { return plane != nullptr ? plane + pixel : plane; };
    return {moved(gain), moved(dark), moved(rings)};
  }

  /// One over the flat field less the dark one, or 0 for a dead pixel. Without it, the projections
  /// are line integrals already.
  const float* gain;
  const float* dark;
  const float* rings;  ///< By how much the pixel's line integrals are too high.
};

/// Turns a row of the flat field into its gains. A pixel that responds far less than its neighbours
/// do is dead. `dark` may be null.
void find_gains(std::span<float> flat, const float* dark);

/// A dead pixel, and one that has counted no more than in the dark, is interpolated from its
/// neighbours. So all results are finite. Returns false if the row has no other pixels, and is
/// therefore taken as empty.
bool correct_row(const float* row, const Calibration& calibration, std::span<float> integrals);

/// Turns the sums of a row's line integrals over all views into its rings: the narrow peaks in the
/// mean (Boin and Haibel, Opt. Express 14, 2006, but with a median).
void find_rings(std::span<float> sums, Index views);

}  // namespace outcore::tomography
