/// Where a voxel is seen on the detector. It needs only C++17, so CUDA device code can include it.
///
/// Lengths are in pixels as seen at the axis. At the angle θ, the source lies in the direction
/// (x, y) = (sin θ, cos θ), and the detector's columns count along (cos θ, −sin θ). A point that is
/// `across` the central ray and `toward` the source is magnified by 1 / (1 − toward / distance).
#pragma once

#include <algorithm>
#include <cmath>

#include "outcore/view.h"

namespace outcore::tomography {

constexpr double half_turn = 3.14159265358979323846;

/// The indices from `begin` up to, but without, `end`.
struct Span {
  Index begin = 0;
  Index end = 0;

  constexpr Index size() const { return end > begin ? end - begin : 0; }
  constexpr Span within(Span other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
  /// The `n`th of its pieces of that length. The last may be shorter.
  constexpr Span piece(Index n, Index length) const {
    return within({begin + n * length, begin + (n + 1) * length});
  }
  constexpr Index count_pieces(Index length) const { return (size() + length - 1) / length; }
  /// The numbers of its pieces that hold some of `part`.
  constexpr Span pieces_holding(Span part, Index length) const {
    const Span both = within(part);
    if (both.size() == 0) return {};
    return {(both.begin - begin) / length, Span{begin, both.end}.count_pieces(length)};
  }
};

/// Voxels. In memory z runs fastest, then y, and then x.
struct Box {
  Span z, y, x;
};

struct Direction {
  double cos;
  double sin;
};

/// Projections are held in bands of so many rows. In a band the rows run fastest, then the columns,
/// and then the views.
constexpr Index band_rows = 16;
/// A box in memory has a multiple of so many slices.
constexpr Index slice_unit = 8;
/// So many slices of a box are saved at a time.
constexpr Index piece_slices = 16;
/// The kernels' buffers allow for voxels that are seen this large and this small, in pixels.
constexpr double largest_voxel_seen = 16;
constexpr double least_voxel = 0.125;

struct Geometry {
  Index columns = 0;  ///< Of the projections as they are held.
  double center = 0;  ///< Among those columns.
  double center_row = 0;
  double closeness = 0;  ///< One over the source's distance, or 0 for a parallel beam.
  double voxel = 1;
  double unit = 1;  ///< A pixel at the axis, in the user's unit of length.
  Index side = 0;
  double first_height = 0;  ///< Of slice 0, above the plane of the source.
  double radius = 0;        ///< Voxels that are farther from the axis stay zero.

  /// The coordinate of the voxels with that index along x or y.
  constexpr double place_of(double index) const {
    return (index - 0.5 * static_cast<double>(side - 1)) * voxel;
  }
  constexpr double height_of(Index slice) const {
    return first_height + static_cast<double>(slice) * voxel;
  }
  constexpr double magnification(double toward) const { return 1 / (1 - toward * closeness); }
  /// Whether slice n is seen on row n and on no other.
  constexpr bool is_aligned() const { return closeness == 0 && voxel == 1; }
  constexpr bool is_inside(double x, double y) const { return x * x + y * y <= radius * radius; }
};

/// How a voxel and the pixels around its image are weighted.
enum class Weights : unsigned char {
  /// Bilinear, times the square of the magnification, as filtered back-projection asks.
  interpolating,
  /// The lengths of the rays in the voxel, by Joseph's method.
  ray_lengths,
};

/// What one task projects: a box, and some views of some bands.
struct Projection {
  Geometry geometry;
  Weights weights;
  Box box;
  Span views;
  Span rows;  ///< From the first band's first row to the last row that holds data.
};

/// The pixels that a box may touch. They may reach beyond the detector.
struct Shadow {
  Span rows, columns;
};

/// How many pixels from its centre's image a voxel that is seen this large has weight.
inline double reach_of(Weights weights, double size_seen) {
  return weights == Weights::interpolating ? 1 : std::max(1.0, 1.5 * size_seen);
}

inline Shadow shadow_of(const Geometry& geometry, Weights weights, const Box& box, Direction view) {
  const auto middle = [&](Span span) {
    return geometry.place_of(0.5 * static_cast<double>(span.begin + span.end - 1));
  };
  const auto half = [&](Span span) {
    return 0.5 * geometry.voxel * static_cast<double>(span.size() - 1);
  };
  const auto inside = [&](double at) { return std::clamp(at, -geometry.radius, geometry.radius); };
  const double across = middle(box.x) * view.cos - middle(box.y) * view.sin;
  const double toward = middle(box.x) * view.sin + middle(box.y) * view.cos;
  const double width = half(box.x) * std::abs(view.cos) + half(box.y) * std::abs(view.sin);
  const double depth = half(box.x) * std::abs(view.sin) + half(box.y) * std::abs(view.cos);
  const double least = geometry.magnification(inside(toward - depth));
  const double most = geometry.magnification(inside(toward + depth));
  // The kernels round in single precision.
  const double reach = reach_of(weights, most * geometry.voxel) + 0.125;
  const auto pixels = [&](double origin, double low, double high) {
    return Span{
        static_cast<Index>(std::ceil(origin + std::min(low * least, low * most) - reach)),
        static_cast<Index>(std::floor(origin + std::max(high * least, high * most) + reach)) + 1};
  };
  return {geometry.is_aligned() ? box.z
                                : pixels(geometry.center_row, geometry.height_of(box.z.begin),
                                         geometry.height_of(box.z.end - 1)),
          pixels(geometry.center, across - width, across + width)};
}

/// The rows that these slices touch in any view.
inline Span rows_seen_by(const Geometry& geometry, Weights weights, Span slices) {
  // A box of twice the side reaches the radius in any direction.
  const Span all{-geometry.side, 2 * geometry.side};
  return shadow_of(geometry, weights, {slices, all, all}, {1, 0}).rows;
}

}  // namespace outcore::tomography
