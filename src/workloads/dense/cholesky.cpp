/// Right-looking tiled Cholesky (Buttari, Langou, Kurzak and Dongarra, Parallel Comput. 35, 2009).

#include "support/scalars.h"
#include "workloads/dense/factors.h"
#include "workloads/dense/submit.h"

namespace outcore::dense {

template <class T>
void Cholesky<T>::factor(Graph& graph) const {
  const Index tiles = a.grid().rows;
  const Index side = a.tiling().tile.rows;
  for (Index k = 0; k < tiles; ++k) {
    submit<T>(graph, Potrf{k * side}, update(a(k, k)), scratch<T>(on_gpu ? side * side : 0));
    for (Index i = k + 1; i < tiles; ++i) {
      submit<T>(graph, Trsm{}, read(a(k, k)), update(a(i, k)));
      for (Index j = k + 1; j < i; ++j) {
        submit<T>(graph, Gemm{.op_b = Op::adjoint}, read(a(i, k)), read(a(j, k)), update(a(i, j)));
      }
      submit<T>(graph, Herk{}, read(a(i, k)), update(a(i, i)));
    }
  }
}

template <class T>
void Cholesky<T>::forward(Graph& graph, const std::vector<Rhs<T>>& sides) const {
  const Index tiles = a.grid().rows;
  for (Index k = 0; k < tiles; ++k) {
    for (const Rhs<T>& x : sides) {
      submit<T>(graph, Substitute{Triangle::lower}, read(a(k, k)), update(x[k]));
    }
    for (Index i = k + 1; i < tiles; ++i) {
      for (const Rhs<T>& x : sides)
        submit<T>(graph, Gemm{}, read(a(i, k)), read(x[k]), update(x[i]));
    }
  }
}

template <class T>
void Cholesky<T>::backward(Graph& graph, const std::vector<Rhs<T>>& sides) const {
  for (Index k = a.grid().rows - 1; k >= 0; --k) {
    for (const Rhs<T>& x : sides) {
      submit<T>(graph, Substitute{Triangle::lower, Op::adjoint}, read(a(k, k)), update(x[k]));
    }
    for (Index j = k - 1; j >= 0; --j) {
      for (const Rhs<T>& x : sides) {
        submit<T>(graph, Gemm{.op_a = Op::adjoint}, read(a(k, j)), read(x[k]), update(x[j]));
      }
    }
  }
}

#define INSTANTIATE(T) template struct Cholesky<T>;
OUTCORE_FOR_EACH_SCALAR(INSTANTIATE)
#undef INSTANTIATE

}  // namespace outcore::dense
