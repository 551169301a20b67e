/// The GPU's library: cuBLAS and cuSOLVER, call for call as in `HostBlas`. Part of the plug-in.
#pragma once

#include <span>

#include "outcore/kernel.h"
#include "workloads/dense/blas.h"
#include "workloads/dense/interchanges.h"

namespace outcore::dense {

template <class T>
class CudaBlas {
 public:
  static constexpr Index trsm_leaf = 1024;

  explicit CudaBlas(const Stream& stream) : stream_(stream) {}

  void gemm(Op op_a, Op op_b, int m, int n, int k, double alpha, Columns<const T> a,
            Columns<const T> b, double beta, Columns<T> c) const;
  void trsm(Side side, Triangle triangle, Op op, Diagonal diagonal, int m, int n,
            Columns<const T> a, Columns<T> b) const;
  void subtract_gram_upper(int n, int k, Columns<const T> a, Columns<T> c) const;
  /// These two wait for the stream, to return `info`.
  int potrf_upper(int n, Columns<T> a, std::span<T> workspace) const;
  int getrf(int m, int n, Columns<T> a, int* pivots, std::span<T> workspace) const;

  void copy(In<T> from, View<T> to) const;
  void transpose(In<T> from, View<T> to) const;
  void interchange(Views<T> tiles, Interchanges interchanges, const int* pivots) const;

  template <class Body>
  void for_each(Index count, const Body& body) const {
    for (Index i = 0; i < count; ++i) body(i);
  }

 private:
  /// The task's workspace or the stream's, whichever holds `elements`.
  T* solver_workspace(int elements, std::span<T> of_task) const;
  int* device_info() const;
  int fetch_info() const;

  Stream stream_;
};

}  // namespace outcore::dense
