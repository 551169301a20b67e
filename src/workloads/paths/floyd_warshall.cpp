/// Blocked Floyd–Warshall (Venkataraman, Sahni and Mukhopadhyaya, ACM J. Exp. Algorithmics 8,
/// 2003). As written, it passes over the whole matrix for each k; the planner finds the reuse.

#include "workloads/paths/floyd_warshall.h"

#include "runtime/tasks.h"
#include "support/scalars.h"
#include "workloads/paths/host_min_plus.h"

namespace outcore::paths {
namespace {

/// Adds a task that finds the paths of `tile` through so many `pivots`.
template <class T, class Kernel, class... Accesses>
void submit(Graph& graph, Kernel kernel, Block<T> tile, Index pivots, const Accesses&... accesses) {
  auto task = graph.task(Kernel::name, accesses...);
  task.flops(2 * workload::volume(tile.extent, pivots), Arithmetic::vector,
             precision_of(scalar_of<T>()))
      .cpu([kernel](auto... views) { kernel.template run<T>(HostMinPlus<T>{}, views...); });
  add_gpu_kernel(task, scalar_of<T>(), kernel);
}

}  // namespace

template <class T>
void floyd_warshall(Graph& graph, const Matrix<T>& d, bool on_gpu) {
  const Index tiles = d.grid().rows;
  const Index side = d.tiling().tile.rows;
  const auto workspace = scratch<T>(on_gpu ? side * side : 0);
  for (Index k = 0; k < tiles; ++k) {
    const Index pivots = d(k, k).extent.rows;
    submit(graph, Close{k * side}, d(k, k), pivots, update(d(k, k)), workspace);
    for (Index n = 0; n < tiles; ++n) {
      if (n == k) continue;
      submit(graph, Extend{true}, d(k, n), pivots, read(d(k, k)), update(d(k, n)), workspace);
      submit(graph, Extend{false}, d(n, k), pivots, read(d(k, k)), update(d(n, k)), workspace);
    }
    for (Index i = 0; i < tiles; ++i) {
      for (Index j = 0; j < tiles; ++j) {
        if (i == k || j == k) continue;
        submit(graph, Relax{}, d(i, j), pivots, read(d(i, k)), read(d(k, j)), update(d(i, j)));
      }
    }
  }
}

template void floyd_warshall(Graph&, const Matrix<float>&, bool);
template void floyd_warshall(Graph&, const Matrix<double>&, bool);

}  // namespace outcore::paths
