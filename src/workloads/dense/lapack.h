/// The Fortran symbols of BLAS and LAPACK, which every implementation has, by element type.
#pragma once

#include <complex>
#include <cstddef>

#include "workloads/dense/scalars.h"

namespace outcore::dense {

/// Fortran passes the length of each character argument after all the others.
template <class T>
struct Signatures {
  using Int = const int*;
  using Char = const char*;
  using Length = std::size_t;
  using Gemm = void(Char, Char, Int, Int, Int, const T*, const T*, Int, const T*, Int, const T*, T*,
                    Int, Length, Length);
  using Trsm = void(Char, Char, Char, Char, Int, Int, const T*, const T*, Int, T*, Int, Length,
                    Length, Length, Length);
  using Herk = void(Char, Char, Int, Int, const Real<T>*, const T*, Int, const Real<T>*, T*, Int,
                    Length, Length);
  using Potrf = void(Char, Int, T*, Int, int*, Length);
  using Getrf = void(Int, Int, T*, Int, int*, int*);
  using Sytrf = void(Char, Int, T*, Int, T*, int*, T*, Int, int*, Length);
  using Geqrt = void(Int, Int, Int, T*, Int, T*, Int, T*, int*);
  using Orgqr = void(Int, Int, Int, T*, Int, const T*, T*, Int, int*);
};

template <class T>
struct Lapack;

#define OUTCORE_LAPACK(T, prefix, rank_k, form_q, hermitian)       \
  extern "C" {                                                     \
  Signatures<T>::Gemm prefix##gemm_;                               \
  Signatures<T>::Trsm prefix##trsm_;                               \
  Signatures<T>::Herk prefix##rank_k##_;                           \
  Signatures<T>::Potrf prefix##potrf_;                             \
  Signatures<T>::Getrf prefix##getrf_;                             \
  Signatures<T>::Sytrf prefix##sytrf_rk_, prefix##hermitian##_rk_; \
  Signatures<T>::Geqrt prefix##geqrt_;                             \
  Signatures<T>::Orgqr prefix##form_q##_;                          \
  }                                                                \
  template <>                                                      \
  struct Lapack<T> {                                               \
    static constexpr auto gemm = prefix##gemm_;                    \
    static constexpr auto trsm = prefix##trsm_;                    \
    static constexpr auto herk = prefix##rank_k##_;                \
    static constexpr auto potrf = prefix##potrf_;                  \
    static constexpr auto getrf = prefix##getrf_;                  \
    static constexpr auto sytrf = prefix##sytrf_rk_;               \
    static constexpr auto hetrf = prefix##hermitian##_rk_;         \
    static constexpr auto geqrt = prefix##geqrt_;                  \
    static constexpr auto orgqr = prefix##form_q##_;               \
  };

OUTCORE_LAPACK(float, s, syrk, orgqr, sytrf)
OUTCORE_LAPACK(double, d, syrk, orgqr, sytrf)
OUTCORE_LAPACK(std::complex<float>, c, herk, ungqr, hetrf)
OUTCORE_LAPACK(std::complex<double>, z, herk, ungqr, hetrf)

#undef OUTCORE_LAPACK

}  // namespace outcore::dense
