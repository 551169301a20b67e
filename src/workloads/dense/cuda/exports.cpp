/// Exports each dense kernel from the plug-in, under its name.

#include "support/scalars.h"
#include "workloads/dense/cuda/cuda_blas.h"
#include "workloads/dense/kernels.h"
#include "workloads/dense/tournament_kernels.h"

namespace outcore::dense {
namespace {

template <class Kernel>
void run_on_gpu(const workload::Launch<Kernel>& launch, const detail::Call& call) {
  with_scalar(launch.scalar, [&]<class T>(T) {
    workload::call_kernel(&Kernel::template run<T, CudaBlas<T>>, launch.kernel,
                          CudaBlas<T>(call.stream), call);
  });
}

}  // namespace

OUTCORE_EXPORT_KERNEL(Gemm, gemm)
OUTCORE_EXPORT_KERNEL(SizedGemm, sized_gemm)
OUTCORE_EXPORT_KERNEL(Potrf, potrf)
OUTCORE_EXPORT_KERNEL(Trsm, trsm)
OUTCORE_EXPORT_KERNEL(Herk, herk)
OUTCORE_EXPORT_KERNEL(Substitute, substitute)
OUTCORE_EXPORT_KERNEL(Panel, panel)
OUTCORE_EXPORT_KERNEL(Eliminate, eliminate)
OUTCORE_EXPORT_KERNEL(LowerGemm, lower_gemm)
OUTCORE_EXPORT_KERNEL(Match, match)
OUTCORE_EXPORT_KERNEL(Exchange, exchange)

}  // namespace outcore::dense
