#include "workloads/sparse/cuda/threads.h"

namespace outcore::sparse {
namespace {

template <class T>
__global__ void __launch_bounds__(block_threads)
    multiply(const __grid_constant__ DeviceProduct<T> work) {
  __shared__ T shares[block_threads];
  const Index thread = Index{blockIdx.x} * block_threads + threadIdx.x;
  shares[threadIdx.x] = work.share_of(thread);
  __syncthreads();
  work.finish(thread, shares);
}

template <class T>
__global__ void __launch_bounds__(block_threads)
    combine(const __grid_constant__ DeviceProgram<T> work) {
  __shared__ typename DeviceProgram<T>::Sums sums[block_threads];
  work.run(Index{blockIdx.x} * block_threads + threadIdx.x, sums[threadIdx.x]);
  __syncthreads();
  if (work.sums != nullptr && threadIdx.x < Program::most_instructions) {
    work.add_threads(blockIdx.x, static_cast<int>(threadIdx.x), sums);
  }
}

template <class T>
__global__ void add_blocks(const __grid_constant__ DeviceProgram<T> work) {
  work.add_blocks(static_cast<int>(threadIdx.x));
}

}  // namespace

template <class T>
void launch_product(cudaStream_t stream, const DeviceProduct<T>& work) {
  multiply<<<static_cast<unsigned>(work.blocks()), block_threads, 0, stream>>>(work);
}

template <class T>
void launch_program(cudaStream_t stream, const DeviceProgram<T>& work) {
  combine<<<static_cast<unsigned>(work.blocks()), block_threads, 0, stream>>>(work);
  if (work.sums != nullptr) add_blocks<<<1, Program::most_instructions, 0, stream>>>(work);
}

template void launch_product(cudaStream_t, const DeviceProduct<float>&);
template void launch_product(cudaStream_t, const DeviceProduct<double>&);
template void launch_program(cudaStream_t, const DeviceProgram<float>&);
template void launch_program(cudaStream_t, const DeviceProgram<double>&);

}  // namespace outcore::sparse
