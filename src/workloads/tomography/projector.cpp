/// The voxels that lie above one another form a pillar. All of them are seen in the same columns
/// and with the same magnification, so the kernels run along pillars, and along the detector's
/// columns. A vector of voxels then sees nearly consecutive rows, and a few unaligned loads take
/// the place of a gather. Highway compiles the first part once for each instruction set.

#include "workloads/tomography/projector.h"

#include <array>
#include <cstring>

#include "workloads/tomography/patches.h"

// As in the quantum kernels. An unoptimised build has one copy of Highway's dispatch for all files,
// which must not pick a target that some of them lack.
#define HWY_DISABLED_TARGETS HWY_SSSE3
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "workloads/tomography/projector.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace outcore::tomography::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Loads reach so far beyond the elements that have weight.
constexpr Index guard_floats = 32;

/// In a longer vector, the rows would drift further from being consecutive.
using Floats = hn::CappedTag<float, slice_unit>;

HWY_INLINE Index count_lanes() { return static_cast<Index>(hn::Lanes(Floats())); }

/// The pixels of a shadow, a column after another.
struct Window {
  /// Returns whether any of the shadow is on the detector.
  bool place(const Projection& projection, const Box& patch, Direction view) {
    const Shadow shadow = shadow_of(projection.geometry, projection.weights, patch, view);
    const Index lead = (shadow.rows.begin - projection.rows.begin) & (run_rows - 1);
    rows = {shadow.rows.begin - lead, shadow.rows.end};
    rows.end = rows.begin + rows.count_pieces(run_rows) * run_rows;
    columns = shadow.columns;
    held_rows = rows.within(projection.rows);
    held_columns = columns.within({0, projection.geometry.columns});
    return held_rows.size() > 0 && held_columns.size() > 0;
  }

  void clear() { std::fill_n(floats, rows.size() * columns.size() + 2 * guard_floats, 0.0F); }

  void fill(const Projection& projection, Views<const float> bands, Index view) {
    if (held_rows.size() < rows.size() || held_columns.size() < columns.size()) clear();
    std::fill_n(floats, guard_floats, 0.0F);
    std::fill_n(column(columns.size()), guard_floats, 0.0F);
    for_each_run(projection, bands, view, [](const float* held, float* own, Index /*count*/) {
      std::memcpy(own, held, run_rows * sizeof(float));
    });
  }

  void add_to(const Projection& projection, Views<float> bands, Index view) {
    for_each_run(projection, bands, view, [](float* held, const float* own, Index count) {
      for (Index n = 0; n < count; ++n) held[n] += own[n];
    });
  }

  template <class Float, class Visit>
  void for_each_run(const Projection& projection, Views<Float> bands, Index view,
                    const Visit& visit) {
    const Index height = rows.size();
    const Index width = held_columns.size();
    const Index first = view * projection.geometry.columns + held_columns.begin;
    for (Index row = held_rows.begin; row < held_rows.end; row += run_rows) {
      const Index in_bands = row - projection.rows.begin;
      Float* held = bands[in_bands / band_rows].data + first * band_rows + in_bands % band_rows;
      float* own = column(held_columns.begin - columns.begin) + (row - rows.begin);
      const Index count = std::min(run_rows, held_rows.end - row);
      for (Index n = 0; n < width; ++n) visit(held + n * band_rows, own + n * height, count);
    }
  }

  float* column(Index n) { return floats + guard_floats + n * rows.size(); }

  Span rows, columns;
  Span held_rows, held_columns;
  alignas(64) float floats[window_floats + 2 * guard_floats];
};

/// How the pillars at one x are seen in a window.
struct Images {
  Images(const Geometry& geometry, const Box& patch, Index x_index, Direction view,
         const Window& window) {
    const double x = geometry.place_of(static_cast<double>(x_index));
    ys = patch.y;
    const auto is_inside = [&](Index y) {
      return geometry.is_inside(x, geometry.place_of(static_cast<double>(y)));
    };
    while (ys.size() > 0 && !is_inside(ys.begin)) ++ys.begin;
    while (ys.size() > 0 && !is_inside(ys.end - 1)) --ys.end;
    count = static_cast<int>(ys.size());
    const double y = geometry.place_of(static_cast<double>(ys.begin));
    const auto voxel = static_cast<float>(geometry.voxel);
    const auto across = static_cast<float>(x * view.cos - y * view.sin);
    const auto across_step = static_cast<float>(-view.sin * geometry.voxel);
    const auto depth = static_cast<float>(1 - (x * view.sin + y * view.cos) * geometry.closeness);
    const auto depth_step = static_cast<float>(-view.cos * geometry.voxel * geometry.closeness);
    const auto height = static_cast<float>(geometry.height_of(patch.z.begin));
    const auto center = static_cast<float>(geometry.center - double(window.columns.begin));
    const auto center_row = static_cast<float>(geometry.center_row - double(window.rows.begin));
    const Floats tag;
    for (int n = 0; n < count; n += static_cast<int>(count_lanes())) {
      const auto steps = hn::Min(hn::Iota(tag, static_cast<float>(n)),
                                 hn::Set(tag, static_cast<float>(count - 1)));
      const auto along = [&](float start, float step) {
        return hn::MulAdd(steps, hn::Set(tag, step), hn::Set(tag, start));
      };
      const auto scale = hn::Div(hn::Set(tag, 1.0F), along(depth, depth_step));
      hn::Store(hn::MulAdd(along(across, across_step), scale, hn::Set(tag, center)), tag,
                column + n);
      hn::Store(hn::MulAdd(hn::Set(tag, height), scale, hn::Set(tag, center_row)), tag, row + n);
      hn::Store(scale, tag, magnification + n);
      hn::Store(hn::Mul(scale, hn::Set(tag, voxel)), tag, slope + n);
    }
  }

  Span ys;  ///< Those inside the radius.
  int count;
  alignas(64) float column[most_pillars];
  alignas(64) float row[most_pillars];    ///< Of the lowest voxel.
  alignas(64) float slope[most_pillars];  ///< The rows from one voxel to the next.
  alignas(64) float magnification[most_pillars];
};

/// to += weight · from
HWY_INLINE void add_multiple(float* to, Index count, const float* from, float weight) {
  const Floats tag;
  for (Index n = 0; n < count; n += count_lanes()) {
    hn::StoreU(hn::MulAdd(hn::LoadU(tag, from + n), hn::Set(tag, weight), hn::LoadU(tag, to + n)),
               tag, to + n);
  }
}

/// to[i] += Σ from[j] · max(0, 1 − |start + slope·i − j| / width). With a width of 1, that is
/// linear interpolation.
HWY_INLINE void add_resampled(float* to, Index count, const float* from, float start, float slope,
                              float width) {
  const Floats tag;
  const float drift = (slope - 1) * static_cast<float>(count_lanes() - 1);
  const auto taps = static_cast<int>(std::ceil(std::abs(drift) + 2 * width));
  const auto drifts = hn::Mul(hn::Iota(tag, 0.0F), hn::Set(tag, slope - 1));
  const auto one = hn::Set(tag, 1.0F);
  const auto steepness = hn::Set(tag, 1 / width);
  for (Index n = 0; n < count; n += count_lanes()) {
    const float place = start + slope * static_cast<float>(n);
    const float first = std::floor(place + std::min(drift, 0.0F) - width) + 1;
    const float* tap = from + static_cast<Index>(first);
    auto distance = hn::Add(drifts, hn::Set(tag, place - first));
    auto sum = hn::LoadU(tag, to + n);
    for (int k = 0; k < taps; ++k, distance = hn::Sub(distance, one)) {
      const auto weight = hn::Max(hn::NegMulAdd(hn::Abs(distance), steepness, one), hn::Zero(tag));
      sum = hn::MulAdd(weight, hn::LoadU(tag, tap + k), sum);
    }
    hn::StoreU(sum, tag, to + n);
  }
}

/// The blend of two neighbouring columns of a window.
struct Blend {
  HWY_INLINE auto at(Index row) const {
    const Floats tag;
    return hn::MulAdd(hn::LoadU(tag, left + row), hn::Set(tag, left_weight),
                      hn::Mul(hn::LoadU(tag, right + row), hn::Set(tag, right_weight)));
  }

  const float* left;
  const float* right;
  float left_weight;
  float right_weight;
};

/// Interpolates where a vector of voxels spans at most one row more or less than it has lanes. Each
/// voxel then lies within one row of the row that it would have at a slope of 1.
HWY_INLINE void add_nearly_aligned(float* pillar, Index count, const Blend& blend, float start,
                                   float slope) {
  const Floats tag;
  const hn::RebindToSigned<Floats> integers;
  const hn::RebindToUnsigned<Floats> naturals;
  const auto lanes = static_cast<float>(count_lanes());
  const auto drifts = hn::Mul(hn::Iota(tag, (1 - lanes) / 2), hn::Set(tag, slope - 1));
  // The place has 16 bits of fraction. Shifted up, and taken as signed, those are its distance from
  // the nearest row.
  const auto place = static_cast<int>((start + (slope - 1) * (lanes - 1) / 2 + 1) * 0x1p16F);
  const auto step = static_cast<int>(slope * lanes * 0x1p16F);
  auto fraction = hn::Set(naturals, static_cast<std::uint32_t>(place) << 16U);
  const auto fraction_step = hn::Set(naturals, static_cast<std::uint32_t>(step) << 16U);
  Index rounded = place - 0x8000;
  for (Index n = 0; n < count; n += count_lanes(), rounded += step) {
    const Index row = rounded >> 16;
    const auto distance = hn::MulAdd(hn::ConvertTo(tag, hn::BitCast(integers, fraction)),
                                     hn::Set(tag, 0x1p-32F), drifts);
    const auto own = blend.at(row);
    const auto other =
        hn::IfThenElse(hn::Lt(distance, hn::Zero(tag)), blend.at(row - 1), blend.at(row + 1));
    const auto sum = hn::Add(hn::LoadU(tag, pillar + n), own);
    hn::StoreU(hn::MulAdd(hn::Abs(distance), hn::Sub(other, own), sum), tag, pillar + n);
    fraction = hn::Add(fraction, fraction_step);
  }
}

/// The rows that one pillar touches, with room around them.
struct Line {
  float* data() { return floats + guard_floats; }
  alignas(64) float floats[Index{(most_slices + 4) * Index{16}} + 4 * guard_floats] = {};
  static_assert(largest_voxel_seen <= 16);
};

/// The rows of a window that pillar `n` touches, in whole vectors.
HWY_INLINE Span rows_of(const Images& images, int n, Index slices, float width, Index height) {
  const float top = images.row[n] + images.slope[n] * static_cast<float>(slices - 1);
  const Index begin = std::max<Index>(static_cast<Index>(images.row[n] - width), 0) & -run_rows;
  return {begin, std::min((static_cast<Index>(top + width) + run_rows) & -run_rows, height)};
}

/// `pillar` is the first of `images`, and the others follow at `stride`.
HWY_NOINLINE void add_interpolated(const Images& images, Window& window, bool is_aligned,
                                   Line& line, float* pillar, Index slices, Index stride) {
  const Floats tag;
  const Index height = window.rows.size();
  const float* first_column = window.column(0);
  const float most_drift = 0.999F / static_cast<float>(std::max<Index>(count_lanes() - 1, 1));
  for (int n = 0; n < images.count; ++n, pillar += stride) {
    const auto column = static_cast<int>(images.column[n]);
    const float weight = images.magnification[n] * images.magnification[n];
    const float right_weight = weight * (images.column[n] - static_cast<float>(column));
    const float* left = first_column + column * height;
    const Blend blend{left, left + height, weight - right_weight, right_weight};
    if (is_aligned) {
      const auto row = static_cast<Index>(images.row[n]);
      for (Index z = 0; z < slices; z += count_lanes())
        hn::StoreU(hn::Add(hn::LoadU(tag, pillar + z), blend.at(row + z)), tag, pillar + z);
    } else if (std::abs(images.slope[n] - 1) < most_drift) {
      add_nearly_aligned(pillar, slices, blend, images.row[n], images.slope[n]);
    } else {
      const Span rows = rows_of(images, n, slices, 1, height);
      for (Index row = rows.begin; row < rows.end; row += count_lanes())
        hn::StoreU(blend.at(row), tag, line.data() + (row - rows.begin));
      add_resampled(pillar, slices, line.data(), images.row[n] - static_cast<float>(rows.begin),
                    images.slope[n], 1);
    }
  }
}

/// The weights of a pillar in Joseph's method (IEEE Trans. Med. Imaging 1, 1982), seen from the
/// voxels: a tent over the columns times a tent over the rows. Where the voxels are so small that
/// rays would pass them by, the tents are made wider and lower.
struct Tents {
  Tents(const Geometry& geometry, Direction view, const Images& images, int n, const Window& window)
      : column(images.column[n]) {
    const float slope = images.slope[n];
    const auto tangent =
        static_cast<float>((column + static_cast<double>(window.columns.begin) - geometry.center) *
                           geometry.closeness);
    const auto cos = static_cast<float>(view.cos);
    const auto sin = static_cast<float>(view.sin);
    const float steepest = std::max(std::abs(sin - tangent * cos), std::abs(cos + tangent * sin));
    column_width = std::max(std::min(steepest, 1.5F) * slope, 0.7F);
    row_width = std::max(slope, 0.75F);
    peak = static_cast<float>(geometry.voxel * geometry.unit) * slope * slope *
           std::sqrt(1 + tangent * tangent) / (column_width * row_width);
    columns = Span{static_cast<Index>(std::ceil(column - column_width)),
                   static_cast<Index>(column + column_width) + 1}
                  .within({0, window.columns.size()});
  }

  float weight_at(Index at) const {
    return peak * std::max(0.0F, 1 - std::abs(static_cast<float>(at) - column) / column_width);
  }

  float column;
  float column_width;
  float row_width;
  float peak;
  Span columns;
};

HWY_NOINLINE void add_along_rays(const Geometry& geometry, Direction view, const Images& images,
                                 Window& window, Line& line, float* pillar, Index slices,
                                 Index stride) {
  for (int n = 0; n < images.count; ++n, pillar += stride) {
    const Tents tents(geometry, view, images, n, window);
    const auto gather = [&](float* to, Span rows) {
      for (Index at = tents.columns.begin; at < tents.columns.end; ++at)
        add_multiple(to, rows.size(), window.column(at) + rows.begin, tents.weight_at(at));
    };
    if (geometry.is_aligned()) {
      const auto row = static_cast<Index>(images.row[n]);
      gather(pillar, {row, row + slices});
      continue;
    }
    const Span rows = rows_of(images, n, slices, tents.row_width, window.rows.size());
    std::fill_n(line.data(), rows.size(), 0.0F);
    gather(line.data(), rows);
    add_resampled(pillar, slices, line.data(), images.row[n] - static_cast<float>(rows.begin),
                  images.slope[n], tents.row_width);
  }
}

/// A pillar between as many zeros as the rows beside its image can ask for.
struct PaddedPillar {
  float* data() { return floats + margin; }
  static constexpr auto margin = static_cast<Index>(3 * run_rows * 2 / least_voxel);
  float floats[most_slices + 2 * margin] = {};
};

HWY_NOINLINE void spread_along_rays(const Geometry& geometry, Direction view, const Images& images,
                                    Window& window, Line& line, PaddedPillar& padded,
                                    const float* pillar, Index slices, Index stride) {
  for (int n = 0; n < images.count; ++n, pillar += stride) {
    const Tents tents(geometry, view, images, n, window);
    const auto scatter = [&](const float* from, Span rows) {
      for (Index at = tents.columns.begin; at < tents.columns.end; ++at)
        add_multiple(window.column(at) + rows.begin, rows.size(), from, tents.weight_at(at));
    };
    if (geometry.is_aligned()) {
      const auto row = static_cast<Index>(images.row[n]);
      scatter(pillar, {row, row + slices});
      continue;
    }
    const Span rows = rows_of(images, n, slices, tents.row_width, window.rows.size());
    const float slope = 1 / images.slope[n];
    std::copy_n(pillar, slices, padded.data());
    std::fill_n(line.data(), rows.size(), 0.0F);
    add_resampled(line.data(), rows.size(), padded.data(),
                  (static_cast<float>(rows.begin) - images.row[n]) * slope, slope,
                  tents.row_width * slope);
    scatter(line.data(), rows);
  }
}

HWY_INLINE Index offset_of(const Box& box, Index x, Index y, Index z) {
  return ((x - box.x.begin) * box.y.size() + y - box.y.begin) * box.z.size() + z - box.z.begin;
}

void back_project_patch(const Projection& projection, const Box& patch, const Direction* directions,
                        Views<const float> bands, float* voxels) {
  const Geometry& geometry = projection.geometry;
  const Index stride = projection.box.z.size();
  Window window;
  Line line;
  for (Index n = 0; n < projection.views.size(); ++n) {
    const Direction view = directions[projection.views.begin + n];
    if (!window.place(projection, patch, view)) continue;
    window.fill(projection, bands, n);
    for (Index x = patch.x.begin; x < patch.x.end; ++x) {
      const Images images(geometry, patch, x, view, window);
      if (images.count == 0) continue;
      float* pillar = voxels + offset_of(projection.box, x, images.ys.begin, patch.z.begin);
      if (projection.weights == Weights::interpolating) {
        add_interpolated(images, window, geometry.is_aligned(), line, pillar, patch.z.size(),
                         stride);
      } else {
        add_along_rays(geometry, view, images, window, line, pillar, patch.z.size(), stride);
      }
    }
  }
}

void forward_project_patch(const Projection& projection, const Box& patch, Index n, Direction view,
                           const float* voxels, Views<float> bands) {
  Window window;
  if (!window.place(projection, patch, view)) return;
  window.clear();
  Line line;
  PaddedPillar padded;
  for (Index x = patch.x.begin; x < patch.x.end; ++x) {
    const Images images(projection.geometry, patch, x, view, window);
    if (images.count == 0) continue;
    spread_along_rays(projection.geometry, view, images, window, line, padded,
                      voxels + offset_of(projection.box, x, images.ys.begin, patch.z.begin),
                      patch.z.size(), projection.box.z.size());
  }
  window.add_to(projection, bands, n);
}

}  // namespace outcore::tomography::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace outcore::tomography {

HWY_EXPORT(back_project_patch);
HWY_EXPORT(forward_project_patch);

void back_project(const Projection& projection, Workers& workers, const Direction* directions,
                  Views<const float> bands, float* voxels) {
  const Patches patches(projection);
  workers.parallel_for(patches.size(), [&](Index n) {
    HWY_DYNAMIC_DISPATCH(back_project_patch)(projection, patches[n], directions, bands, voxels);
  });
}

void forward_project(const Projection& projection, Workers& workers, const Direction* directions,
                     const float* voxels, Views<float> bands) {
  const Patches patches(projection);
  workers.parallel_for(projection.views.size(), [&](Index view) {
    for (Index n = 0; n < patches.size(); ++n) {
      HWY_DYNAMIC_DISPATCH(forward_project_patch)
      (projection, patches[n], view, directions[projection.views.begin + view], voxels, bands);
    }
  });
}

}  // namespace outcore::tomography
#endif
