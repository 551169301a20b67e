#pragma once

#include <cstdint>
#include <span>

#include "outcore/graph.h"
#include "workloads/dense/blas.h"
#include "workloads/dense/interchanges.h"

namespace outcore::dense {

/// The CPU's library: any BLAS and LAPACK, and `tile_product.h` beside OpenBLAS. See `blas.h`.
template <class T>
class HostBlas {
 public:
  static constexpr Index trsm_leaf = 48;

  explicit HostBlas(Workers& workers) : workers_(workers) {}

  void gemm(Op op_a, Op op_b, int m, int n, int k, double alpha, Columns<const T> a,
            Columns<const T> b, double beta, Columns<T> c) const;
  void trsm(Side side, Triangle triangle, Op op, Diagonal diagonal, int m, int n,
            Columns<const T> a, Columns<T> b) const;
  /// The upper triangle of c -= aᴴ·a.
  void subtract_gram_upper(int n, int k, Columns<const T> a, Columns<T> c) const;
  /// These two return LAPACK's `info`.
  int potrf_upper(int n, Columns<T> a, std::span<T> workspace) const;
  int getrf(int m, int n, Columns<T> a, int* pivots, std::span<T> workspace) const;
  /// LAPACK's `hetrf_rk` on the lower triangle, or with `Op::transpose` its `sytrf_rk`. It returns
  /// `info`. `workspace` holds 64·n elements.
  int sytrf_lower(Op mirror, int n, Columns<T> a, T* below_diagonal, int* pivots,
                  std::span<T> workspace) const;
  /// Householder QR, for m ≥ n. It leaves R in the upper triangle, and `form_q` then turns a into
  /// Q. Both take the same workspace, of `qr_workspace(n)` elements.
  void factor_qr(int m, int n, Columns<T> a, std::span<T> workspace) const;
  void form_q(int m, int n, Columns<T> a, std::span<T> workspace) const;
  static constexpr Index qr_panel = 64;
  static constexpr Index qr_workspace(Index n) { return (2 * qr_panel + 1) * n; }

  /// Both are whole blocks.
  void copy(In<T> from, View<T> to) const;
  void transpose(In<T> from, View<T> to) const;
  void interchange(Views<T> tiles, Interchanges interchanges, const int* pivots) const;

  template <class Body>
  void for_each(Index count, const Body& body) const {
    workers_.parallel_for(count, body);
  }

 private:
  Workers& workers_;
};

/// The most that the BLAS keeps resident for each calling thread, with tiles of this size.
std::uint64_t blas_memory(Extent tile);

/// Tasks are the parallelism, so while any of these lives OpenBLAS runs on one thread. At its end,
/// the buffers that OpenBLAS would keep are given back, and a later graph has the whole budget.
class BlasSession {
 public:
  BlasSession(int callers, Extent tile);
  ~BlasSession();
  BlasSession(const BlasSession&) = delete;
  BlasSession& operator=(const BlasSession&) = delete;

 private:
  std::vector<void*> buffers_;  ///< Room for the destructor, which must not allocate.
  std::uint64_t bytes_;
};

/// Runs a plan inside a `BlasSession`. Throws if `ulimit -v` leaves no room for an arena of
/// `budget` bytes and the workers' buffers: OpenBLAS would try for ever to map them.
void run_with_blas(Plan& plan, Extent tile, std::uint64_t budget);

}  // namespace outcore::dense
