#include "workloads/tomography/angles.h"

#include <fmt/core.h>

#include <numeric>

#include "outcore/error.h"
#include "outcore/graph.h"
#include "runtime/files.h"
#include "support/text.h"

namespace outcore::tomography {
namespace {

constexpr double one_degree = half_turn / 180;

std::vector<double> load_angles(Runtime& runtime, const MatrixFile& file) {
  const auto matrix = runtime.matrix<double>(file.size(), file.size());
  std::vector<double> angles(static_cast<std::size_t>(file.size().rows * file.size().cols));
  Graph graph(runtime);
  graph.load(file, matrix);
  graph.fetch(matrix(0, 0), angles.data());
  graph.discard(matrix);
  graph.plan().run();
  return angles;
}

void check_unit(const std::string& name, const std::vector<double>& angles, bool as_radians) {
  const auto [least, most] = std::ranges::minmax(angles);
  const auto refuse = [&, from = least, to = most](const char* cause) {
    throw Error(ErrorKind::bad_input,
                fmt::format("{}: the angles run from {:g} to {:g}, {}", name, from, to, cause));
  };
  const double range = most - least;
  if (range == 0) refuse("so the object does not turn");
  if (!as_radians && range < 2.5 * half_turn)
    refuse("so they look like radians, but are read as degrees; give --radians");
  if (as_radians && range > 90) refuse("so they look like degrees; leave out --radians");
}

}  // namespace

void check_geometry(const ScanGeometry& geometry) {
  const auto refuse = [](const std::string& cause) { throw Error(ErrorKind::bad_input, cause); };
  for (const auto& [name, length] : {std::pair{"--source-distance", geometry.source_distance},
                                     {"--detector-distance", geometry.detector_distance},
                                     {"--pixel", geometry.pixel}}) {
    if (length && !(*length >= 1e-12 && *length <= 1e12))
      refuse(fmt::format("{} is {:g}, but must be a length from 1e-12 to 1e12", name, *length));
  }
  if (geometry.source_distance.has_value() != geometry.detector_distance.has_value())
    refuse("a cone needs both --source-distance and --detector-distance");
  if (geometry.detector_distance < geometry.source_distance) {
    refuse(fmt::format(
        "--detector-distance is {:g}, which is less than --source-distance; both are measured "
        "from the source, so the first may be {:g}",
        *geometry.detector_distance, *geometry.detector_distance + *geometry.source_distance));
  }
  if (geometry.center_row && !geometry.source_distance)
    refuse("--center-row is for a cone, which needs --source-distance and --detector-distance");
  if (geometry.arc && geometry.angles) refuse("--arc and --angles contradict each other");
  if (geometry.radians && !geometry.angles) refuse("--radians needs --angles");
  if (geometry.arc &&
      !(std::abs(*geometry.arc) >= 2.5 * half_turn && std::abs(*geometry.arc) < 1e6))
    refuse(fmt::format("--arc is {:g}, but must be in degrees, such as 180", *geometry.arc));
}

double closeness_of(const ScanGeometry& geometry) {
  return geometry.detector_distance ? geometry.pixel / *geometry.detector_distance : 0;
}

double unit_of(const ScanGeometry& geometry) {
  return geometry.pixel *
         (geometry.source_distance.value_or(1) / geometry.detector_distance.value_or(1));
}

MatrixFile open_angles(Runtime& runtime, const Input& angles) {
  // No count of rows matches this, so a first line "0" is never dropped as the header that pandas
  // writes. That would hide an angle too many, and turn all the others.
  return open_matrix(runtime, angles, {.rows = -1});
}

std::vector<double> read_angles(Runtime& runtime, const ScanGeometry& geometry, Index views,
                                const std::string& scan, bool is_dry) {
  const double arc = geometry.arc.value_or(geometry.source_distance ? 360 : 180) * one_degree;
  std::vector<double> angles(static_cast<std::size_t>(views));
  for (Index n = 0; n < views; ++n) angles[n] = arc * double(n) / double(views);
  if (!geometry.angles) return angles;

  const std::string name = geometry.angles->name();
  const MatrixFile file = open_angles(runtime, *geometry.angles);
  const auto [rows, cols] = file.size();
  if (std::min(rows, cols) > 1) {
    throw Error(ErrorKind::bad_input,
                fmt::format("{}: it has {} rows of {} numbers, but must list only the angles", name,
                            rows, cols));
  }
  if (rows * cols != views) {
    throw Error(ErrorKind::bad_input,
                fmt::format("{}: it has {}, but {} has {}", name, counted(rows * cols, "angle"),
                            scan, counted(views, "view")));
  }
  if (is_dry) return angles;
  angles = load_angles(runtime, file);
  check_unit(name, angles, geometry.radians);
  for (double& angle : angles) angle *= geometry.radians ? 1 : one_degree;
  return angles;
}

Circle::Circle(const std::vector<double>& angles, double period)
    : period_(period), order_(angles.size()) {
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::stable_sort(order_, {}, [&](Index view) { return place_of(angles[view]); });
  const std::size_t count = order_.size();
  std::vector<double> gaps(count);  // Each before its view.
  for (std::size_t n = 0; n < count; ++n)
    gaps[n] = place_of(angles[order_[n]]) - place_of(angles[order_[(n + count - 1) % count]]);
  gaps[0] += period;
  const auto widest = std::ranges::max_element(gaps);
  // Repeated turns make gaps of no width, which count for little in this mean.
  const double rest = period - *widest;
  const double squares = std::inner_product(gaps.begin(), gaps.end(), gaps.begin(), 0.0);
  const double usual = rest > 1e-6 ? (squares - *widest * *widest) / rest : 0;
  is_closed_ = *widest <= std::max(10 * one_degree, std::min(2.5 * usual, period / 2));
  const double lead = (is_closed_ ? *widest : usual) / 2;
  std::rotate(order_.begin(), order_.begin() + (widest - gaps.begin()), order_.end());
  start_ = angles[order_[0]] - lead;
  arc_ = rest + 2 * lead;
  for (const Index view : order_) places_.push_back(place_of(angles[view]));
}

double Circle::place_of(double angle) const {
  return angle - start_ - period_ * std::floor((angle - start_) / period_);
}

std::vector<double> Circle::shares() const {
  std::vector<double> shares(order_.size());
  double from = 0;
  for (std::size_t first = 0, end = 0; first < order_.size(); first = end) {
    while (end < order_.size() && places_[end] - places_[first] < 1e-6) ++end;
    const double to = end < order_.size() ? (places_[first] + places_[end]) / 2 : arc_;
    for (std::size_t n = first; n < end; ++n) shares[order_[n]] = (to - from) / double(end - first);
    from = to;
  }
  return shares;
}

}  // namespace outcore::tomography
