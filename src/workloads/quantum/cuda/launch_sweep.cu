#include "workloads/quantum/cuda/sweep_threads.h"

namespace outcore::quantum {
namespace {

template <class T>
struct InStep {
  const SweepThread<T>& thread;

  template <class Work>
  __device__ void operator()(const Work& work) const {
    work(thread);
    __syncthreads();
  }
};

template <class T>
__global__ void __launch_bounds__(SweepThread<T>::threads, sizeof(T) == sizeof(float) ? 3 : 2)
    sweep_chunks(const __grid_constant__ DeviceSweep<T> sweep) {
  __shared__ typename SweepThread<T>::Shared shared;
  const SweepThread<T> thread(sweep, shared, blockIdx.x, threadIdx.x);
  thread.run(InStep<T>{thread});
}

}  // namespace

template <class T>
void launch_sweep(cudaStream_t stream, const DeviceSweep<T>& sweep) {
  const auto chunks = static_cast<unsigned>(sweep.chunks.count());
  sweep_chunks<<<chunks, SweepThread<T>::threads, 0, stream>>>(sweep);
}

template void launch_sweep(cudaStream_t, const DeviceSweep<float>&);
template void launch_sweep(cudaStream_t, const DeviceSweep<double>&);

}  // namespace outcore::quantum
