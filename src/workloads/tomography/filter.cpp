#include "workloads/tomography/filter.h"

#include <fmt/core.h>

#include "support/pocketfft.h"

namespace outcore::tomography {
namespace {

constexpr Index rows_in_vector = sizeof(FloatVector) / sizeof(float);

Index padded_length(const Problem& problem) {
  return static_cast<Index>(pocket::util::good_size_real(2 * problem.geometry.columns));
}

/// `frequency` is in cycles for each pixel, from 0 to 1/2.
double window_of(RampFilter filter, double frequency) {
  const double angle = half_turn * frequency;
  switch (filter) {
    case RampFilter::shepp_logan:
      return frequency > 0 ? std::sin(angle) / angle : 1;
    case RampFilter::cosine:
      return std::cos(angle);
    case RampFilter::hamming:
      return 0.54 + 0.46 * std::cos(2 * angle);
    case RampFilter::hann:
      return 0.5 + 0.5 * std::cos(2 * angle);
    default:
      return 1;
  }
}

/// Rises smoothly from 0 at 0 to 1 at `width`.
double fade_in(double place, double width) {
  if (place >= width) return 1;
  const double sine = std::sin(half_turn / 2 * std::max(place, 0.0) / width);
  return sine * sine;
}

/// Continues both ends of the `measured` part of a periodic line, and lets them fade.
void extend_edges(std::vector<FloatVector>& line, Span measured) {
  const Index length = std::ssize(line);
  const Index width = measured.size() / 2;
  for (Index n = 1; n < width; ++n) {
    const auto share = static_cast<float>(fade_in(double(width - n), double(width)));
    line[measured.end - 1 + n] = line[measured.end - 1] * share;
    line[(measured.begin - n + length) % length] = line[measured.begin] * share;
  }
}

}  // namespace

struct RowFilter::Ramp {
  /// The spectrum is that of the ramp's samples in space. Sampling it in frequency instead would
  /// shift all values.
  Ramp(Index length, RampFilter filter) : plan(length), spectrum(length) {
    spectrum[0] = 0.25F;
    for (Index n = 1; n <= length / 2; n += 2)
      spectrum[n] = spectrum[length - n] = float(-1 / std::pow(half_turn * double(n), 2));
    plan.exec(spectrum.data(), 1.0F, true);
    // Each frequency but 0 has its real and then its imaginary part. Both get the same factor.
    for (Index n = length - 1; n >= 0; --n) {
      const Index frequency = (n + 1) / 2;
      const double window = window_of(filter, double(frequency) / double(length));
      spectrum[n] =
          spectrum[std::max<Index>(2 * frequency - 1, 0)] * float(window / double(length));
    }
  }

  void convolve(std::vector<FloatVector>& line) const {
    plan.exec(line.data(), 1.0F, true);
    for (std::size_t n = 0; n < line.size(); ++n) line[n] *= spectrum[n];
    plan.exec(line.data(), 1.0F, false);
  }

  mutable pocket::rfftp<float> plan;  ///< Running it changes nothing.
  std::vector<float> spectrum;
};

RowFilter::RowFilter(const Problem& problem)
    : problem_(problem),
      turn_(problem.angles, 2 * half_turn),
      is_offset_(turn_.is_closed() && problem.geometry.columns > problem.scan.columns() + 1) {
  if (!problem.is_direct()) return;
  const bool is_by_half_turns = problem.geometry.closeness == 0 && !is_offset_;
  shares_ = is_by_half_turns ? Circle(problem.angles, half_turn).shares() : turn_.shares();
  ramp_ = std::make_unique<const Ramp>(padded_length(problem),
                                       problem.options.filter.value_or(RampFilter::ramp));
}

RowFilter::~RowFilter() = default;

std::uint64_t RowFilter::table_bytes(const Problem& problem) {
  return 16 * padded_length(problem) + 96 * problem.scan.views();
}

std::uint64_t RowFilter::working_bytes(const Problem& problem) {
  return 2 * padded_length(problem) * sizeof(FloatVector) +
         (rows_in_vector + 1) * problem.scan.columns() * sizeof(float);
}

double RowFilter::flops() const {
  const auto length = static_cast<double>(padded_length(problem_));
  const double logarithms = problem_.scan.has_counts() ? 60.0 * double(problem_.scan.columns()) : 0;
  return logarithms + length * (ramp_ ? 10 * std::log2(length) : 10);
}

std::string RowFilter::warning_about_views() const {
  const Geometry& geometry = problem_.geometry;
  const Circle circle = geometry.closeness == 0 ? Circle(problem_.angles, half_turn) : turn_;
  const double needed = half_turn + 2 * std::asin(geometry.radius * geometry.closeness);
  if (!problem_.is_direct()) return {};
  const auto columns = static_cast<double>(problem_.scan.columns());
  const double near_edge = std::min(problem_.center, columns - 1 - problem_.center) + 0.5;
  if (circle.is_closed() || circle.arc() >= needed) {
    if (turn_.is_closed() || near_edge >= columns / 4) return {};
    return fmt::format(
        "{}: the axis is only {:g} pixels from the detector's edge, and an offset detector needs a "
        "whole turn, so an object that reaches farther from the axis is distorted",
        problem_.scan.name(), near_edge);
  }
  return fmt::format(
      "{}: its views cover {:.1f} degrees, but filtered back-projection needs {:.1f}, so the "
      "volume is distorted",
      problem_.scan.name(), circle.arc() * 180 / half_turn, needed * 180 / half_turn);
}

void RowFilter::note_empty_row(Index view, Index row) const {
  const std::scoped_lock lock(mutex_);
  const std::pair place(view, row);
  first_empty_row_ = std::min(first_empty_row_.value_or(place), place);
}

std::string RowFilter::warning_about_rows() const {
  const std::scoped_lock lock(mutex_);
  if (!first_empty_row_) return {};
  return fmt::format(
      "{}: row {} of view {} (counting from 0) is the first whose pixels are all dead or dark; "
      "such rows are taken as empty, so the slices that they show are too dark",
      problem_.scan.name(), first_empty_row_->second, first_empty_row_->first);
}

double RowFilter::redundancy_weight(Index view, double across) const {
  const double closeness = problem_.geometry.closeness;
  if (is_offset_) {
    // After Wang, Med. Phys. 29, 2002. The weights stay equal where they can, for the least noise.
    const double before = problem_.center + 0.5;
    const double after = double(problem_.scan.columns()) - before;
    const double overlap = std::min(before, after);
    const double width = std::min(overlap, std::max(std::abs(after - before), 32.0));
    const double weight = fade_in(overlap - std::abs(across), width) / 2;
    return (across < 0) == (before < after) ? weight : 1 - weight;
  }
  if (closeness == 0) return 1;
  if (turn_.is_closed()) return 0.5;
  // Parker, Med. Phys. 9, 1982.
  const double place = turn_.place_of(problem_.angles[view]);
  const double surplus = turn_.arc() - half_turn;
  const double fan = 2 * std::atan(across * closeness);
  return fade_in(place, surplus + fan) * fade_in(turn_.arc() - place, surplus - fan);
}

std::vector<float> RowFilter::column_weights(Index view) const {
  std::vector<float> weights(problem_.scan.columns());
  for (Index n = 0; n < std::ssize(weights); ++n) {
    const double across = double(n) - problem_.center;
    weights[n] = static_cast<float>(ramp_ ? shares_[view] * redundancy_weight(view, across) /
                                                problem_.geometry.unit
                                          : std::hypot(1.0, across * problem_.geometry.closeness));
  }
  return weights;
}

void RowFilter::fill_bands(Index view, Span rows, const float* image,
                           const Calibration& calibration, Views<float> bands, Index place) const {
  const Geometry& geometry = problem_.geometry;
  const Index columns = problem_.scan.columns();
  const Span measured{problem_.lead_columns, problem_.lead_columns + columns};
  const std::vector<float> weights = column_weights(view);
  const auto closeness = static_cast<float>(geometry.closeness);
  const auto center = static_cast<float>(problem_.center);
  std::vector<FloatVector> line(padded_length(problem_));
  std::vector<float> integrals(rows_in_vector * columns);
  for (Index first = 0; first < bands.size() * band_rows; first += rows_in_vector) {
    std::ranges::fill(line, FloatVector{});
    const Index count = std::min(rows_in_vector, rows.size() - first);
    for (Index lane = 0; lane < count; ++lane) {
      const Index pixel = (first + lane) * columns;
      float* row = integrals.data() + lane * columns;
      if (!correct_row(image + pixel, calibration.from(pixel), {row, std::size_t(columns)}))
        note_empty_row(view, rows.begin + first + lane);
      // The cosine of the angle between each ray and the central one.
      const float rise = float(double(rows.begin + first + lane) - geometry.center_row) * closeness;
      for (int n = 0; n < static_cast<int>(columns); ++n) {
        const float aside = (static_cast<float>(n) - center) * closeness;
        row[n] *= weights[n] / std::sqrt(1 + rise * rise + aside * aside);
      }
      for (Index n = 0; n < columns; ++n) line[measured.begin + n][lane] = row[n];
    }
    if (count > 0 && problem_.options.truncated) extend_edges(line, measured);
    if (count > 0 && ramp_) ramp_->convolve(line);
    float* to = bands[first / band_rows].data + place * geometry.columns * band_rows;
    for (Index n = 0; n < geometry.columns; ++n)
      std::memcpy(to + n * band_rows + first % band_rows, &line[n], sizeof(FloatVector));
  }
}

}  // namespace outcore::tomography
