/// Exports the GPU's back-projector. Part of the plug-in.

#include "outcore/cuda.h"
#include "support/launch.h"
#include "workloads/tomography/back_projection.h"
#include "workloads/tomography/cuda/voxel_threads.h"

namespace outcore::tomography {
namespace {

void run_on_gpu(const workload::Launch<BackProjection>& launch, const detail::Call& call) {
  const Projection& whole = launch.kernel.projection;
  const auto run = [&](View<const Direction> directions, Views<const float> bands,
                       View<float> voxels) {
    // A launch takes the rows of its other bands for zeros, so the launches add up.
    constexpr Index most_rows = VoxelThreads::most_bands * band_rows;
    for (Index n = 0; n < whole.rows.count_pieces(most_rows); ++n) {
      VoxelThreads threads{whole, directions.data, voxels.data, {}};
      threads.projection.rows = whole.rows.piece(n, most_rows);
      for (Index k = 0; k < threads.projection.rows.count_pieces(band_rows); ++k)
        threads.bands[k] = bands[n * VoxelThreads::most_bands + k].data;
      launch_back_projection(call.stream.stream, threads);
      check(cudaGetLastError(), "the back-projection");
    }
  };
  detail::invoke<View<const Direction>, Views<const float>, View<float>>(run, call);
}

}  // namespace

OUTCORE_EXPORT_KERNEL(BackProjection, back_project)

}  // namespace outcore::tomography
