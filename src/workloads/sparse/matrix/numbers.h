#pragma once

#include <complex>
#include <type_traits>

#include "outcore/file.h"

namespace outcore::sparse {

template <class T>
constexpr bool is_real = std::is_floating_point_v<T>;

/// What sums are taken in.
template <class T>
using Wide = std::conditional_t<is_real<T>, double, std::complex<double>>;

template <class T>
T conjugate(T x) {
  if constexpr (is_real<T>) {
    return x;
  } else {
    return std::conj(x);
  }
}

/// `std::complex` would call a function that sorts out infinities.
template <class T>
T times(T x, T y) {
  if constexpr (is_real<T>) {
    return x * y;
  } else {
    return {x.real() * y.real() - x.imag() * y.imag(), x.real() * y.imag() + x.imag() * y.real()};
  }
}

template <class T>
bool is_finite(T x) {
  return std::isfinite(std::real(x)) && std::isfinite(std::imag(x));
}

inline double epsilon_of(Scalar scalar) {
  return precision_of(scalar) == Precision::float32 ? 0x1p-23 : 0x1p-52;
}

}  // namespace outcore::sparse

/// For explicit instantiations.
#define OUTCORE_EACH_SCALAR(X) X(float) X(double) X(std::complex<float>) X(std::complex<double>)
