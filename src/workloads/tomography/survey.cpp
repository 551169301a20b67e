#include "workloads/tomography/survey.h"

#include <fmt/core.h>

#include <atomic>

#include "io/element_type.h"
#include "outcore/error.h"
#include "support/units.h"
#include "workloads/tomography/reading.h"

namespace outcore::tomography {
namespace {

/// The level of the detector's edges, if the rows seem to hold counts. Line integrals are near 0
/// where the beam passes the object by, and higher behind it. With counts it is the other way
/// round.
std::optional<double> level_of_counts(View<const float> sinogram, bool holds_integers) {
  const Index width = std::max<Index>(sinogram.cols / 32, 1);
  const auto moments = [&](Index first, Index count) {
    double sum = 0;
    double squares = 0;
    for (Index n = 0; n < sinogram.rows * count; ++n) {
      const double value = sinogram(n / count, first + n % count);
      sum += value;
      squares += value * value;
    }
    const auto size = static_cast<double>(sinogram.rows * count);
    return std::pair(sum / size, std::sqrt(std::max(squares - sum * sum / size, 0.0)) / size);
  };
  const auto [edge, error] = std::min(moments(0, width), moments(sinogram.cols - width, width));
  const double mean = moments(0, sinogram.cols).first;
  const bool is_bright = edge > 1.002 * mean + 6 * error;
  const bool is_high = holds_integers ? edge > mean / 50 : edge > std::max(1000.0, mean / 4);
  return mean > 0 && (is_bright || is_high) ? std::optional(edge) : std::nullopt;
}

}  // namespace

struct Survey::Findings {
  std::optional<double> center;
  std::optional<double> level_of_counts;
  Index live_pixels = 0;
  bool has_measured_row = false;
};

Survey::Survey(const Scan& scan, const ReconstructOptions& options,
               const std::vector<double>& angles)
    : scan_(scan), options_(options) {
  if (!scan.geometry.center) {
    views_ = search_.emplace(angles, closeness_of(scan.geometry)).views();
  } else {
    const Index count = std::min<Index>(scan.views(), 8);
    for (Index n = 0; n < count; ++n) views_.push_back(n * scan.views() / count);
  }
}

std::uint64_t Survey::held_bytes() const {
  return 2 * round_up((views_.size() * scan_.columns() + 1) * sizeof(float), page_bytes);
}

void Survey::add_stripe(GraphSeries& series, const Layout& layout, Span rows, Block<float> sinogram,
                        Findings& findings) const {
  const CalibrationBlocks calibration(series, scan_, rows);
  if (scan_.has_counts()) {
    series.next()
        .task("count pixels", read(calibration.blocks()[0]))
        .for_host()
        .cpu([&findings](View<const float> gains) {
          const Index live = std::count_if(gains.data, gains.data + gains.rows * gains.cols,
                                           [](float gain) { return gain > 0; });
          std::atomic_ref(findings.live_pixels) += live;
        });
  }
  // Views that share a chunk are read together.
  const ArrayInfo& info = scan_.projections.info();
  const bool shares = info.fortran_order || (!info.chunk.empty() && info.chunk[0] > 1);
  const Index unit = shares ? layout.read_views : 1;
  for (Index first = 0, end = 0; first < std::ssize(views_); first = end) {
    while (end < std::ssize(views_) && views_[end] / unit == views_[first] / unit) ++end;
    const Array images = read_images(series, scan_, {views_[first], views_[end - 1] + 1}, rows);
    series.next()
        .task("add rows", update(sinogram), read(images.block<float>(0)),
              read(calibration.blocks()))
        .cpu([this, first, end, rows, planes = calibration.planes()](
                 View<float> sums, View<const float> from, Views<const float> views) {
          const Index columns = scan_.columns();
          std::vector<float> row(columns);
          for (Index n = first; n < end; ++n) {
            const float* image = from.data + (views_[n] - views_[first]) * rows.size() * columns;
            for (Index pixel = 0; pixel < rows.size() * columns; pixel += columns) {
              if (correct_row(image + pixel, planes(views).from(pixel), row))
                sums.data[views_.size() * columns] = 1;
              for (Index k = 0; k < columns; ++k) sums.data[n * columns + k] += row[k];
            }
          }
        });
    series.discard(images);
  }
  calibration.discard();
}

Survey::Findings Survey::look_at(GraphSeries& series, const Layout& layout, Span rows) const {
  Findings findings;
  const Index pixels = std::ssize(views_) * scan_.columns();
  // One more element says whether any row had a sound pixel.
  const Array sinogram = series.declare(pixels + 1, pixels + 1);
  for (Index n = 0; n < rows.count_pieces(layout.stripe_rows); ++n)
    add_stripe(series, layout, rows.piece(n, layout.stripe_rows), sinogram.block<float>(0),
               findings);
  series.next()
      .task("find center", read(sinogram.block<float>(0)), scratch<float>(pixels))
      .for_host()
      .cpu([&](View<const float> sums, std::span<float> workspace) {
        const View<float> means{workspace.data(), std::ssize(views_), scan_.columns(),
                                scan_.columns()};
        for (Index n = 0; n < pixels; ++n) workspace[n] = sums.data[n] / float(rows.size());
        findings.has_measured_row = sums.data[pixels] > 0;
        if (!scan_.has_counts() && !options_.line_integrals) {
          const ElementType type = element_type_of(scan_.projections.info().scalar);
          findings.level_of_counts = level_of_counts(means, type.is_integer());
        }
        if (search_) findings.center = search_->find(means);
      });
  series.discard(sinogram);
  series.flush();
  return findings;
}

std::optional<double> Survey::run(GraphSeries& series, const Layout& layout) const {
  series.begin_phase("surveying");
  // A cone's rays have opposites only in the plane of the source.
  const Index reach = scan_.geometry.source_distance ? 2 : 16;
  const Index middle =
      std::lround(scan_.geometry.center_row.value_or(double(scan_.rows() - 1) / 2));
  const Span all{0, scan_.rows()};
  Span rows = all.within({middle - reach, middle + reach});
  Findings findings = look_at(series, layout, rows);
  if (series.is_dry()) return std::nullopt;
  if (search_ && !findings.center && rows.size() < all.size())
    findings = look_at(series, layout, rows = all);
  if (findings.level_of_counts) {
    throw Error(ErrorKind::bad_input,
                fmt::format("{}: it seems to hold counts, as its edges are at about {:.4g} and not "
                            "0, but it has no flat field; give --flat or --flat-level, or else "
                            "--line-integrals",
                            scan_.name(), *findings.level_of_counts));
  }
  if (scan_.has_counts() && 4 * findings.live_pixels < rows.size() * scan_.columns()) {
    throw Error(ErrorKind::bad_input,
                fmt::format("{}: in most pixels the flat field is no brighter than the dark field",
                            scan_.flat ? scan_.flat->info().name : scan_.name()));
  }
  if (!findings.has_measured_row) {
    throw Error(ErrorKind::bad_input,
                scan_.name() +
                    ": its views are no brighter than the dark field; if they are "
                    "corrected already, give --line-integrals");
  }
  return findings.center;
}

}  // namespace outcore::tomography
