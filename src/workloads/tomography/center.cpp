#include "workloads/tomography/center.h"

#include <set>

#include "support/division.h"

namespace outcore::tomography {
namespace {

/// Three running means make nearly a Gaussian, whose deviation is about `reach`.
void smooth(View<float> sinogram, Index reach) {
  std::vector<double> sums(sinogram.cols + 2 * reach + 1);
  for (Index pass = 0; pass < 3 * sinogram.rows; ++pass) {
    float* row = &sinogram(pass / 3, 0);
    for (Index n = 1; n < std::ssize(sums); ++n)
      sums[n] = sums[n - 1] + row[std::clamp<Index>(n - 1 - reach, 0, sinogram.cols - 1)];
    for (Index n = 0; n < sinogram.cols; ++n)
      row[n] = static_cast<float>((sums[n + 2 * reach + 1] - sums[n]) / double(2 * reach + 1));
  }
}

struct Moments {
  void add(double value) {
    count += 1;
    sum += value;
    squares += value * value;
  }
  double scatter() const { return squares - sum * sum / count; }

  double count = 0;
  double sum = 0;
  double squares = 0;
};

/// The whole number from `first` to `last`, in such steps, that has the least cost.
template <class Cost>
Index cheapest(Index first, Index last, Index step, const Cost& cost) {
  std::pair best{HUGE_VAL, first};
  for (Index n = first; n <= last; n += step) best = std::min(best, {cost(n), n});
  return best.second;
}

/// One view for each angle, in rising order. Repeated views would pass for each other's neighbours.
std::vector<Index> distinct_views(const std::vector<double>& angles) {
  const Circle circle(angles, 2 * half_turn);
  std::vector<Index> views;
  double last = -1;
  for (std::size_t n = 0; n < angles.size(); ++n) {
    if (circle.places()[n] - last < 1e-4) continue;
    last = circle.places()[n];
    views.push_back(circle.order()[n]);
  }
  if (views.size() < 2) views = circle.order();
  std::ranges::sort(views);
  return views;
}

}  // namespace

CenterSearch::CenterSearch(const std::vector<double>& scan_angles, double closeness)
    : closeness_(closeness) {
  constexpr Index most_probes = 16;
  constexpr Index most_cone_views = 360;
  const std::vector<Index> distinct = distinct_views(scan_angles);
  std::vector<double> angles(distinct.size());
  std::ranges::transform(distinct, angles.begin(), [&](Index view) { return scan_angles[view]; });
  const Circle all(angles, 2 * half_turn);
  const Index count = std::ssize(angles);
  const std::vector<double>& places = all.places();
  // Only the views at the start of an open arc have their opposites in it, and those at its end.
  const Index early =
      std::ranges::upper_bound(places, all.arc() - half_turn + all.mean_step()) - places.begin();
  std::set<Index> probes{0, count - 1};
  for (Index n = 0; n < most_probes / 2; ++n) {
    probes.insert(n * std::max<Index>(early - 1, 0) / (most_probes / 2));
    probes.insert(count - 1 - n * std::max<Index>(early - 1, 0) / (most_probes / 2));
  }
  std::set<Index> chosen{1, count - 2};
  // The opposites of a fan lie in many views.
  const Index stride = closeness > 0 ? divide_up(count, most_cone_views) : 1;
  for (Index n = 0; closeness > 0 && n < count; n += stride) chosen.insert(n);
  for (const Index probe : probes) {
    const double opposite = all.place_of(angles[all.order()[probe]] + half_turn);
    const Index next = std::ranges::lower_bound(places, opposite) - places.begin();
    chosen.insert({probe, next % count, (next + count - 1) % count});
  }
  step_ = all.mean_step() * double(stride);
  for (const Index n : chosen) views_.push_back(all.order()[n]);
  std::ranges::sort(views_);
  for (const Index view : views_) angles_.push_back(angles[view]);
  for (const Index n : probes)
    probes_.push_back(std::ranges::lower_bound(views_, all.order()[n]) - views_.begin());
  for (Index& view : views_) view = distinct[view];
  circle_.emplace(angles_, 2 * half_turn);
}

std::optional<CenterSearch::Between> CenterSearch::view_at(double angle) const {
  const std::vector<double>& places = circle_->places();
  const Index count = std::ssize(places);
  const double place = circle_->place_of(angle);
  const Index next = std::ranges::lower_bound(places, place) - places.begin();
  const auto place_at = [&](Index n) {
    return places[(n + count) % count] + (n < 0 ? -2 : n >= count ? 2 : 0) * half_turn;
  };
  // The neighbours on both sides are best. At an end of the arc, the last two must do.
  for (const Index after : {next, next - 1, next + 1}) {
    const double from = place_at(after - 1);
    const double gap = place_at(after) - from;
    const double share = (place - from) / gap;
    if (gap > 0 && gap < 4 * step_ && share > -2.1 && share < 3.1) {
      return Between{circle_->order()[(after - 1 + count) % count],
                     circle_->order()[(after + count) % count], static_cast<float>(share)};
    }
  }
  return std::nullopt;
}

double CenterSearch::mismatch(View<const float> sinogram, Index twice, Index stride,
                              double variance) const {
  const Span columns = Span{twice - sinogram.cols + 1, twice + 1}.within({0, sinogram.cols});
  Moments values;
  double differences = 0;
  for (const Index probe : probes_) {
    std::optional<Between> opposite = view_at(angles_[probe] + half_turn);
    for (Index column = columns.begin; column < columns.end; column += stride) {
      if (closeness_ > 0) {
        const double fan = std::atan((double(column) - double(twice) / 2) * closeness_);
        opposite = view_at(angles_[probe] + half_turn - 2 * fan);
      }
      if (!opposite) continue;
      const float before = sinogram(opposite->before, twice - column);
      const float other =
          before + opposite->share * (sinogram(opposite->after, twice - column) - before);
      values.add(sinogram(probe, column));
      values.add(other);
      differences += std::pow(double{sinogram(probe, column) - other}, 2);
    }
  }
  if (values.count < 8) return 1;
  // Stretches of air agree with each other about any column, and must not count as a match.
  const double floor = 1e-3 * variance * values.count;
  return (differences + floor) / (values.scatter() + floor);
}

std::optional<double> CenterSearch::find(View<float> sinogram) const {
  const Index columns = sinogram.cols;
  // Interpolating between views is sound only for features that are wider than their motion.
  const Index reach = std::clamp<Index>(std::lround(step_ * double(columns) / 4),
                                        1 + columns / 1024, 1 + columns / 16);
  smooth(sinogram, reach);
  Moments all;
  for (Index n = 0; n < sinogram.rows * columns; ++n) all.add(sinogram.data[n]);
  const double variance = all.scatter() / all.count;
  if (!(variance > 1e-10 * all.squares / all.count)) return std::nullopt;

  // The search is over twice the centre, so that mirrored columns are whole ones.
  const Index margin = std::max<Index>(columns / 16, 2);
  const Index last = 2 * (columns - 1) - margin;
  const Index step = std::max(reach, columns / 128);
  const auto cost = [&](Index twice) { return mismatch(sinogram, twice, 1, variance); };
  const Index rough = cheapest(
      margin, last, step, [&](Index twice) { return mismatch(sinogram, twice, step, variance); });
  const Index best =
      cheapest(std::max(rough - 2 * step, margin), std::min(rough + 2 * step, last), 1, cost);
  const double left = cost(best - 1);
  const double least = cost(best);
  const double right = cost(best + 1);
  if (least > 0.25 || std::min(left, right) < least || left + right <= 2 * least)
    return std::nullopt;
  const double twice = double(best) + (left - right) / (left + right - 2 * least) / 2;
  return std::round(50 * twice) / 100;
}

}  // namespace outcore::tomography
