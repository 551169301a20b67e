/// How a workload's kernels cross into the CUDA plug-in. A kernel is a plain struct of arguments
/// with a `name`, and a `run` that takes a library of either processor and then the task's views.
#pragma once

#include <string_view>

#include "outcore/kernel.h"
#include "outcore/matrix.h"
#include "outcore/scalar.h"

namespace outcore::detail {

/// A CUDA kernel that the plug-in exports by name.
using NamedKernel = void (*)(const void* arguments, const Call&);

}  // namespace outcore::detail

namespace outcore::workload {

constexpr double volume(Extent a, Index depth) {
  return static_cast<double>(a.rows) * static_cast<double>(a.cols) * static_cast<double>(depth);
}

/// What the plug-in receives.
template <class Kernel>
struct Launch {
  Scalar scalar;
  Kernel kernel;
};

/// Calls `run` with the operands of `call`, typed as it declares them.
template <class Kernel, class Library, class... Parameters>
void call_kernel(void (Kernel::*run)(const Library&, Parameters...) const, const Kernel& kernel,
                 const Library& library, const detail::Call& call) {
  detail::invoke<Parameters...>([&](auto... views) { (kernel.*run)(library, views...); }, call);
}

}  // namespace outcore::workload

/// Exports `run_on_gpu<Kernel>`, which the including file defines, under the kernel's name.
#define OUTCORE_EXPORT_KERNEL(Kernel, symbol)                                   \
  static_assert(std::string_view(Kernel::name) == #symbol);                     \
  extern "C" [[gnu::visibility("default")]] void outcore_kernel_##symbol(       \
      const void* arguments, const detail::Call& call) {                        \
    run_on_gpu(*static_cast<const workload::Launch<Kernel>*>(arguments), call); \
  }
