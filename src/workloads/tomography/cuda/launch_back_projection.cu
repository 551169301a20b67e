#include "workloads/tomography/cuda/voxel_threads.h"

namespace outcore::tomography {
namespace {

// The threads index the list of bands, which would otherwise be copied for each of them.
__global__ void __launch_bounds__(VoxelThreads::block_threads)
    back_project(const __grid_constant__ VoxelThreads threads) {
  threads.run(Index{blockIdx.x} * VoxelThreads::block_threads + threadIdx.x);
}

}  // namespace

void launch_back_projection(cudaStream_t stream, const VoxelThreads& threads) {
  const Index blocks = Span{0, threads.count()}.count_pieces(VoxelThreads::block_threads);
  back_project<<<static_cast<unsigned>(blocks), VoxelThreads::block_threads, 0, stream>>>(threads);
}

}  // namespace outcore::tomography
