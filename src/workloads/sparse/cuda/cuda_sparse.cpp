/// The exports for `kernels.h`. Part of the plug-in.

#include "outcore/cuda.h"
#include "support/launch.h"
#include "workloads/sparse/cuda/threads.h"

namespace outcore::sparse {
namespace {

using Complex = std::complex<double>;

template <class T>
void run_as(const Multiply& kernel, const detail::Call& call) {
  const auto launch = [&](View<const std::byte> block, Views<const T> x, View<T> y) {
    const PieceShape& shape = kernel.product.shape;
    DeviceProduct<T> work{kernel.product,
                          block.data,
                          static_cast<std::uint32_t>(x.size()),
                          DeviceProduct<T>::group_for(shape, y.cols),
                          y.cols,
                          &y(shape.first_row, 0),
                          {}};
    for (Index slot = 0; slot < x.size(); ++slot) work.x[slot] = x[slot].data;
    launch_product(call.stream.stream, work);
  };
  detail::invoke<View<const std::byte>, Views<const T>, View<T>>(launch, call);
}

template <class T>
void run_as(const Combine& kernel, const detail::Call& call) {
  const auto launch = [&](View<const Complex> scalars, Views<T> read, Views<T> changed,
                          Views<Complex> sums) {
    DeviceProgram<T> work{
        kernel.program,
        read.size() > 0 ? read[0].rows : changed[0].rows,
        reinterpret_cast<const double*>(scalars.data),
        sums.size() > 0 ? reinterpret_cast<double*>(sums[0].data) : nullptr,
        reinterpret_cast<typename DeviceProgram<T>::Sums*>(call.stream.workspace.data()),
        {}};
    for (Index n = 0; n < read.size(); ++n) work.vectors[n] = read[n].data;
    for (Index n = 0; n < changed.size(); ++n) work.vectors[read.size() + n] = changed[n].data;
    launch_program(call.stream.stream, work);
  };
  detail::invoke<View<const Complex>, Views<T>, Views<T>, Views<Complex>>(launch, call);
}

template <class Kernel>
void run_on_gpu(const workload::Launch<Kernel>& launch, const detail::Call& call) {
  launch.scalar == Scalar::float32 ? run_as<float>(launch.kernel, call)
                                   : run_as<double>(launch.kernel, call);
  check(cudaGetLastError(), Kernel::name);
}

}  // namespace

OUTCORE_EXPORT_KERNEL(Multiply, multiply)
OUTCORE_EXPORT_KERNEL(Combine, combine)

}  // namespace outcore::sparse
