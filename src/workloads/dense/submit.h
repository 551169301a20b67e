#pragma once

#include "outcore/graph.h"
#include "workloads/dense/host_blas.h"
#include "workloads/dense/kernels.h"
#include "workloads/dense/scalars.h"

namespace outcore::dense {

template <class T>
Extent extent_of(const Block<T>& block) {
  return block.extent;
}
template <class T>
Extent extent_of(const std::vector<Block<T>>& column) {
  return {column.front().extent.rows * std::ssize(column), column.front().extent.cols};
}
inline Extent extent_of(Index /*workspace_bytes*/) { return {}; }

/// Adds a task that runs one of `kernels.h` on elements of type T, on the CPU or a GPU.
template <class T, class Kernel, class... Accesses>
void submit(Graph& graph, Kernel kernel, const Accesses&... accesses) {
  graph.task(Kernel::name, accesses...)
      .flops((is_complex<T> ? 4 : 1) * Kernel::flops(extent_of(accesses.target)...))
      .parallel([kernel](Workers& workers, auto... views) {
        kernel.template run<T>(HostBlas<T>(workers), views...);
      })
      .cuda(Kernel::name, Launch<Kernel>{scalar_of<T>(), kernel});
}

/// Adds a task that copies a block, converting its elements.
template <class From, class To>
void convert(Graph& graph, Block<From> from, Block<To> to) {
  graph.task("convert", read(from), write(to))
      .flops(volume(from.extent, 16))
      .cpu([](View<const From> source, View<To> target) {
        std::transform(source.data, source.data + source.rows * source.cols, target.data,
                       [](From value) { return static_cast<To>(value); });
      });
}

/// Calls `visit(i, j)` for each place in a grid, row by row.
template <class Visit>
void for_each_index(Extent grid, const Visit& visit) {
  for (Index i = 0; i < grid.rows; ++i) {
    for (Index j = 0; j < grid.cols; ++j) visit(i, j);
  }
}

/// A matrix that nothing needs after `graph`.
template <class T>
Matrix<T> temporary(Runtime& runtime, Graph& graph, Extent size, Extent tile) {
  Matrix<T> matrix = runtime.matrix<T>(size, tile);
  graph.discard(matrix);
  return matrix;
}

}  // namespace outcore::dense
