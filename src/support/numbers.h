/// Arithmetic that is written once for real and complex elements.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <type_traits>

#include "outcore/view.h"

namespace outcore {

template <class T>
constexpr bool is_real = std::is_floating_point_v<T>;

/// The double-precision type in which sums are taken, and solutions checked.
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

/// Of a whole block.
template <class T>
bool all_finite(View<const T> values) {
  return std::all_of(values.data, values.data + values.rows * values.cols,
                     [](T x) { return is_finite(x); });
}

}  // namespace outcore
