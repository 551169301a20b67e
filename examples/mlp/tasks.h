/// The two kinds of task, each with a kernel for the CPU and, if CUDA is there, one for a GPU.
#pragma once

#include <cblas.h>

#include "elementwise.h"
#include "outcore/graph.h"
#ifdef MLP_CUDA
#include "outcore/cuda.h"
#endif

namespace mlp {

using outcore::Index;
using Tile = outcore::Block<float>;
using In = outcore::View<const float>;
using Out = outcore::View<float>;

/// c += a·b, where either may be transposed. The tiles are square.
inline void multiply(outcore::Graph& graph, Tile a, bool turn_a, Tile b, bool turn_b, Tile c) {
  const auto n = static_cast<int>(c.extent.rows);
  auto task = graph.task("multiply", read(a), read(b), update(c));
  task.flops(2.0 * n * n * n, outcore::Arithmetic::product, outcore::Precision::float32);
  task.cpu([=](In x, In y, Out z) {
    cblas_sgemm(CblasRowMajor, turn_a ? CblasTrans : CblasNoTrans,
                turn_b ? CblasTrans : CblasNoTrans, n, n, n, 1, x.data, n, y.data, n, 1, z.data, n);
  });
#ifdef MLP_CUDA
  task.cuda([=](const outcore::Stream& stream, In x, In y, Out z) {
    // cuBLAS goes by columns, so it is given the transposed product.
    const float one = 1;
    outcore::check(cublasSgemm(stream.cublas, turn_b ? CUBLAS_OP_T : CUBLAS_OP_N,
                               turn_a ? CUBLAS_OP_T : CUBLAS_OP_N, n, n, n, &one, y.data, n, x.data,
                               n, &one, z.data, n),
                   "cublasSgemm");
  });
#endif
}

template <class Operation, class... Accesses>
void for_elements(outcore::Graph& graph, const char* name, Operation operation,
                  const Accesses&... accesses) {
  auto task = graph.task(name, accesses...);
  task.cpu([=](auto first, auto... others) {
    for (Index n = 0; n < first.rows * first.cols; ++n) operation(first.data[n], others.data[n]...);
  });
#ifdef MLP_CUDA
  task.cuda([=](const outcore::Stream& stream, auto first, auto... others) {
    launch(stream.stream, operation, first.rows * first.cols, first.data, others.data...);
    outcore::check(cudaGetLastError(), name);
  });
#endif
}

}  // namespace mlp
