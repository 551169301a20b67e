#include "workloads/tomography/correction.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

namespace outcore::tomography {
namespace {

/// A median looks at so many pixels on each side, and so ignores defects up to that width.
constexpr Index median_reach = 5;

/// The median of `value(k)` for k from `first` to `last`.
template <class Value>
float median_of(Index first, Index last, const Value& value) {
  std::array<float, 2 * median_reach + 1> values{};
  const Index count = last - first + 1;
  for (Index n = 0; n < count; ++n) values[n] = value(first + n);
  std::nth_element(values.begin(), values.begin() + count / 2, values.begin() + count);
  return values[count / 2];
}

/// Replaces each run of NaNs by a line between its neighbours.
void fill_gaps(std::span<float> row) {
  const Index size = std::ssize(row);
  for (Index first = 0; first < size; ++first) {
    if (!std::isnan(row[first])) continue;
    Index end = first;
    while (end < size && std::isnan(row[end])) ++end;
    const float left = first > 0 ? row[first - 1] : end < size ? row[end] : 0;
    const float right = end < size ? row[end] : left;
    for (Index n = first; n < end; ++n)
      row[n] = std::lerp(left, right, float(n - first + 1) / float(end - first + 1));
  }
}

}  // namespace

void find_gains(std::span<float> flat, const float* dark) {
  constexpr float least_share = 0.1F;
  const Index size = std::ssize(flat);
  std::vector<float> responses(flat.begin(), flat.end());
  for (Index n = 0; dark != nullptr && n < size; ++n) responses[n] -= dark[n];
  for (Index n = 0; n < size; ++n) {
    const float usual =
        median_of(std::max<Index>(n - median_reach, 0), std::min(n + median_reach, size - 1),
                  [&](Index k) { return responses[k]; });
    flat[n] = responses[n] > std::max(least_share * usual, 1e-30F) ? 1 / responses[n] : 0;
  }
}

bool correct_row(const float* row, const Calibration& calibration, std::span<float> integrals) {
  const auto& [gain, dark, rings] = calibration;
  bool is_measured = gain == nullptr;
  if (gain == nullptr) {
    std::copy_n(row, integrals.size(), integrals.begin());
  } else {
    bool has_gaps = false;
    for (std::size_t n = 0; n < integrals.size(); ++n) {
      const float passed = (dark != nullptr ? row[n] - dark[n] : row[n]) * gain[n];
      const bool is_sound = passed > 0 && std::isfinite(passed);
      integrals[n] = is_sound ? -std::log(passed) : NAN;
      has_gaps |= !is_sound;
      is_measured |= is_sound;
    }
    if (has_gaps) fill_gaps(integrals);
  }
  for (std::size_t n = 0; rings != nullptr && n < integrals.size(); ++n) integrals[n] -= rings[n];
  return is_measured;
}

void find_rings(std::span<float> sums, Index views) {
  const std::vector<float> profile(sums.begin(), sums.end());
  const Index size = std::ssize(sums);
  std::vector<float> peaks(sums.size());
  for (Index n = 0; n < size; ++n) {
    const Index first = std::max<Index>(n - median_reach, 0);
    const Index last = std::min(n + median_reach, size - 1);
    // On a slope, a plain median would take a peak for one of the higher values beside it.
    const float slope =
        median_of(first, last - 1, [&](Index k) { return profile[k + 1] - profile[k]; });
    const float smooth =
        median_of(first, last, [&](Index k) { return profile[k] - slope * float(k - n); });
    peaks[n] = (profile[n] - smooth) / float(views);
  }
  // Where the mean is curved, all its pixels seem to stand out alike. That is no ring.
  for (Index n = 0; n < size; ++n) {
    sums[n] = peaks[n] - median_of(std::max<Index>(n - median_reach, 0),
                                   std::min(n + median_reach, size - 1),
                                   [&](Index k) { return peaks[k]; });
  }
}

}  // namespace outcore::tomography
