#pragma once

#include "runtime/tasks.h"
#include "support/numbers.h"
#include "support/scalars.h"
#include "workloads/common/tiles.h"
#include "workloads/dense/host_blas.h"
#include "workloads/dense/kernels.h"
#include "workloads/dense/scalars.h"

namespace outcore::dense {

using workload::for_each_index;
using workload::temporary;

template <class T>
Extent extent_of(const Block<T>& block) {
  return block.extent;
}
template <class T>
Extent extent_of(const std::vector<Block<T>>& column) {
  return {column.front().extent.rows * std::ssize(column), column.front().extent.cols};
}
inline Extent extent_of(Index /*workspace_bytes*/) { return {}; }

/// How many workers a kernel keeps busy.
template <class Kernel>
Index workers_of(const Kernel& kernel) {
  if constexpr (requires { kernel.workers; }) {
    return kernel.workers;
  } else {
    return 1;
  }
}

/// Adds a task that runs one of `kernels.h` on elements of type T, on the CPU or a GPU.
template <class T, class Kernel, class... Accesses>
void submit(Graph& graph, Kernel kernel, const Accesses&... accesses) {
  auto task = graph.task(Kernel::name, accesses...);
  task.touches(sizeof(T) * elements_touched<Kernel>(extent_of(accesses.target)...))
      .flops((is_real<T> ? 1 : 4) * Kernel::flops(extent_of(accesses.target)...),
             Kernel::arithmetic, precision_of(scalar_of<T>()))
      .parallel([kernel](Workers& workers,
                         auto... views) { kernel.template run<T>(HostBlas<T>(workers), views...); },
                workers_of(kernel));
  add_gpu_kernel(task, scalar_of<T>(), kernel);
}

/// Adds a task that copies a block, converting its elements.
template <class From, class To>
void convert(Graph& graph, Block<From> from, Block<To> to) {
  graph
      .task("convert", read(from), write(to))

      .cpu([](View<const From> source, View<To> target) {
        std::transform(source.data, source.data + source.rows * source.cols, target.data,
                       [](From value) { return static_cast<To>(value); });
      });
}

}  // namespace outcore::dense
