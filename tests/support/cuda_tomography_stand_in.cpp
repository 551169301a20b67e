/// Part of the stand-in for CUDA: the back-projector, a thread at a time.

#include "cuda_stand_in.h"
#include "workloads/tomography/cuda/voxel_threads.h"

namespace outcore::tomography {

void launch_back_projection(cudaStream_t stream, const VoxelThreads& threads) {
  if (stand_in::is_wrong("back-projection")) return;
  stand_in::enqueue(stream, [threads] {
    constexpr Index each = VoxelThreads::block_threads;
    for (Index n = 0; n < Span{0, threads.count()}.count_pieces(each) * each; ++n) threads.run(n);
  });
}

}  // namespace outcore::tomography
