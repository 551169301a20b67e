/// What one GPU thread of the back-projector does. The stand-in for CUDA runs the same code.
///
/// A thread has a few voxels of one pillar, for which it works out each view's column and
/// magnification once. Neighbouring threads have neighbouring slices, and so read neighbouring
/// rows.
#pragma once

#include <cuda_runtime_api.h>

#include "workloads/tomography/geometry.h"

namespace outcore::tomography {

struct VoxelThreads {
  static constexpr Index most_bands = 128;
  static constexpr int block_threads = 256;
  /// A pillar is cut into runs of so many slices, and each run has `slice_unit` threads.
  static constexpr int run_slices = 64;
  static constexpr int voxels_each = run_slices / slice_unit;

  constexpr Index runs() const { return projection.box.z.count_pieces(run_slices); }
  constexpr Index count() const {
    return projection.box.x.size() * projection.box.y.size() * runs() * slice_unit;
  }

  __host__ __device__ float pixel(Index view, int row, int column) const {
    if (row < 0 || row >= projection.rows.size() || column < 0 ||
        column >= projection.geometry.columns)
      return 0;
    return bands[row / band_rows]
                [(view * projection.geometry.columns + column) * band_rows + row % band_rows];
  }

  __host__ __device__ float interpolate(Index view, float row, float column) const {
    const float top = floorf(row);
    const float left = floorf(column);
    const auto along_row = [&](int at) {
      const float first = pixel(view, at, static_cast<int>(left));
      return first + (column - left) * (pixel(view, at, static_cast<int>(left) + 1) - first);
    };
    const float first = along_row(static_cast<int>(top));
    return row == top ? first
                      : first + (row - top) * (along_row(static_cast<int>(top) + 1) - first);
  }

  __host__ __device__ void run(Index thread) const {
    const Geometry& geometry = projection.geometry;
    const Box& box = projection.box;
    const Index pillar = thread / slice_unit / runs();
    const Index first = thread / slice_unit % runs() * run_slices + thread % slice_unit;
    const Index x_index = box.x.begin + pillar / box.y.size();
    const double x = geometry.place_of(static_cast<double>(x_index));
    const double y = geometry.place_of(static_cast<double>(box.y.begin + pillar % box.y.size()));
    if (thread >= count() || !geometry.is_inside(x, y)) return;
    const auto height = static_cast<float>(geometry.height_of(box.z.begin + first));
    const auto rise = static_cast<float>(geometry.voxel * slice_unit);
    const auto center_row = static_cast<float>(geometry.center_row - double(projection.rows.begin));
    float sums[voxels_each] = {};
    for (Index view = 0; view < projection.views.size(); ++view) {
      const auto cos = static_cast<float>(directions[projection.views.begin + view].cos);
      const auto sin = static_cast<float>(directions[projection.views.begin + view].sin);
      const float scale = 1 / (1 - (float(x) * sin + float(y) * cos) * float(geometry.closeness));
      const float column = float(geometry.center) + (float(x) * cos - float(y) * sin) * scale;
      for (int n = 0; n < voxels_each; ++n) {
        const float row = center_row + (height + rise * static_cast<float>(n)) * scale;
        if (first + n * slice_unit < box.z.size())
          sums[n] += scale * scale * interpolate(view, row, column);
      }
    }
    for (int n = 0; n < voxels_each; ++n) {
      const Index slice = first + n * slice_unit;
      if (slice < box.z.size()) voxels[pillar * box.z.size() + slice] += sums[n];
    }
  }

  Projection projection;  ///< Its rows are those of `bands`.
  const Direction* directions;
  float* voxels;
  const float* bands[most_bands];
};

void launch_back_projection(cudaStream_t stream, const VoxelThreads& threads);

}  // namespace outcore::tomography
