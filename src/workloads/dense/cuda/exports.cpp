/// Exports each of `kernels.h` from the plug-in, under its name.

#include "workloads/dense/cuda/cuda_blas.h"
#include "workloads/dense/kernels.h"

namespace outcore::dense {
namespace {

template <class Kernel, class Library, class... Parameters>
void call_member(void (Kernel::*run)(const Library&, Parameters...) const, const Kernel& kernel,
                 const detail::Call& call) {
  const Library library(call.stream);
  detail::invoke<Parameters...>([&](auto... views) { (kernel.*run)(library, views...); }, call);
}

template <class Kernel>
void run_on_gpu(const void* arguments, const detail::Call& call) {
  const auto& launch = *static_cast<const Launch<Kernel>*>(arguments);
  with_scalar(launch.scalar, [&]<class T>(T) {
    call_member(&Kernel::template run<T, CudaBlas<T>>, launch.kernel, call);
  });
}

}  // namespace

#define EXPORT(Kernel, symbol)                                            \
  static_assert(std::string_view(Kernel::name) == #symbol);               \
  extern "C" [[gnu::visibility("default")]] void outcore_kernel_##symbol( \
      const void* arguments, const detail::Call& call) {                  \
    run_on_gpu<Kernel>(arguments, call);                                  \
  }

EXPORT(Gemm, gemm)
EXPORT(Potrf, potrf)
EXPORT(Trsm, trsm)
EXPORT(Herk, herk)
EXPORT(Substitute, substitute)
EXPORT(Panel, panel)
EXPORT(Eliminate, eliminate)

}  // namespace outcore::dense
