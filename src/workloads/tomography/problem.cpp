#include "workloads/tomography/problem.h"

#include <fmt/core.h>

#include "outcore/error.h"
#include "workloads/tomography/angles.h"

namespace outcore::tomography {
namespace {

[[noreturn]] void refuse_problem(const std::string& cause) {
  throw Error(ErrorKind::bad_input, cause);
}

/// In pixels at the axis.
double voxel_of(const Problem& problem, double unit) {
  const double voxel = problem.options.voxel.value_or(unit) / unit;
  if (!(voxel >= least_voxel && voxel <= largest_voxel_seen / 2)) {
    refuse_problem(fmt::format(
        "--voxel is {:g}, but must be from {:g} to {:g}, as a pixel is {:g} at the axis",
        voxel * unit, least_voxel * unit, largest_voxel_seen / 2 * unit, unit));
  }
  return std::abs(voxel - 1) < 1e-7 ? 1 : voxel;
}

/// From the axis to the detector's farther edge.
double far_edge_of(const Problem& problem) {
  return std::max(problem.center, double(problem.scan.columns() - 1) - problem.center) + 0.5;
}

Index side_of(const Problem& problem) {
  if (problem.options.size) return *problem.options.size;
  // A slice grows only for a detector that has been moved aside on purpose, to widen a whole turn.
  const auto columns = static_cast<double>(problem.scan.columns());
  const bool is_widened =
      far_edge_of(problem) > 0.6 * columns && Circle(problem.angles, 2 * half_turn).is_closed();
  const double width = is_widened ? 2 * far_edge_of(problem) : columns;
  return std::max<Index>(std::lround(width / problem.geometry.voxel), 1);
}

void place_circle(Problem& problem) {
  Geometry& geometry = problem.geometry;
  const double edge = far_edge_of(problem);
  const double half_side = geometry.voxel * double(geometry.side) / 2;
  const double corner = half_side * std::sqrt(2.0);
  const double seen = edge / std::hypot(1.0, edge * geometry.closeness);
  geometry.radius = std::min(corner, problem.is_direct() ? seen : std::max(seen, half_side));
  if (corner * geometry.closeness >= 1) {
    refuse_problem(fmt::format(
        "the source lies inside the volume: it is {:g} from the axis, and the volume's corners are "
        "{:g} from it; check that --source-distance, --detector-distance and --pixel are in one "
        "unit",
        geometry.unit / geometry.closeness, corner * geometry.unit));
  }
  const double largest = geometry.voxel * geometry.magnification(geometry.radius);
  if (largest <= largest_voxel_seen) return;
  refuse_problem(fmt::format(
      "the voxels nearest to the source cover {:.0f} pixels, and may cover at most {:g}; give a "
      "smaller --voxel or --size",
      std::ceil(largest), largest_voxel_seen));
}

Span slices_to_write(const ReconstructOptions& options, Index slices, bool is_picture) {
  if (!options.slices) return is_picture ? Span{slices / 2, slices / 2 + 1} : Span{0, slices};
  const Span asked{options.slices->first, options.slices->second};
  if (asked.begin < 0 || asked.end > slices || asked.size() == 0) {
    refuse_problem(fmt::format("--slices is {}:{}, but must be a part of 0:{}", asked.begin,
                               asked.end, slices));
  }
  if (is_picture && asked.size() > 1)
    refuse_problem(fmt::format("a picture shows one slice, but --slices names {}", asked.size()));
  return asked;
}

/// An iteration must explain every ray, so it needs all slices that any ray passes through.
Span slices_to_solve(const Problem& problem, Index slices) {
  const Geometry& geometry = problem.geometry;
  if (problem.is_direct() || geometry.is_aligned()) return problem.written;
  const auto slice_behind = [&](Index row) {
    const double height =
        (double(row) - geometry.center_row) / geometry.magnification(-geometry.radius);
    return (height - geometry.first_height) / geometry.voxel;
  };
  const Index lowest = std::min<Index>(std::lround(std::floor(slice_behind(0))), 0);
  const Index highest = std::lround(std::ceil(slice_behind(problem.scan.rows() - 1)));
  // The pieces that are saved must start with the first slice that is written.
  const Index below = Span{lowest, problem.written.begin}.count_pieces(piece_slices) * piece_slices;
  return {problem.written.begin - below, std::max(highest + 1, slices)};
}

void require_on_detector(const char* option, double place, Index count, const char* noun) {
  if (place >= 0 && place <= double(count - 1)) return;
  refuse_problem(fmt::format("{} is {:g}, but the detector's {} run from 0 to {}", option, place,
                             noun, count - 1));
}

}  // namespace

Problem pose_problem(const Scan& scan, const ReconstructOptions& options,
                     const std::vector<double>& angles, double center, bool is_picture) {
  Problem problem{scan, options, angles, center};
  Geometry& geometry = problem.geometry;
  const double middle_row = double(scan.rows() - 1) / 2;
  geometry.center_row = scan.geometry.center_row.value_or(middle_row);
  require_on_detector("--center", center, scan.columns(), "columns");
  require_on_detector("--center-row", geometry.center_row, scan.rows(), "rows");

  const double excess = double(scan.columns() - 1) - 2 * center;
  const Index added = problem.is_direct() ? std::lround(std::ceil(std::abs(excess))) : 0;
  problem.lead_columns = excess > 0 ? added : 0;
  geometry.columns = scan.columns() + added;
  geometry.center = center + double(problem.lead_columns);
  geometry.closeness = closeness_of(scan.geometry);
  geometry.unit = unit_of(scan.geometry);
  geometry.voxel = voxel_of(problem, geometry.unit);
  geometry.side = side_of(problem);
  place_circle(problem);

  const Index slices = std::max<Index>(std::lround(double(scan.rows()) / geometry.voxel), 1);
  geometry.first_height =
      middle_row - geometry.center_row - geometry.voxel * double(slices - 1) / 2;
  problem.written = slices_to_write(options, slices, is_picture);
  problem.solved = slices_to_solve(problem, slices);
  problem.rows = rows_seen_by(geometry, problem.weights(), problem.solved).within({0, scan.rows()});
  return problem;
}

}  // namespace outcore::tomography
