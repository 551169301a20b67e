#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <type_traits>

#include "outcore/view.h"
#include "workloads/common/split_mix.h"

namespace outcore::dense {

template <class T>
constexpr bool is_complex = !std::is_arithmetic_v<T>;

template <class T>
using Real = decltype(std::real(T{}));

/// The double-precision type in which inputs are read and solutions are checked.
template <class T>
using Wide = std::conditional_t<is_complex<T>, std::complex<double>, double>;

template <class T>
T conjugate(T value) {
  if constexpr (is_complex<T>) return std::conj(value);
  return value;
}

/// `std::abs`, without its cost for complex numbers of ordinary size.
template <class T>
double magnitude(T value) {
  if constexpr (is_complex<T>) {
    const double re = value.real();
    const double im = value.imag();
    const double square = re * re + im * im;
    if ((square > 1e-290 && square < 1e290) || value == T{}) return std::sqrt(square);
  }
  return std::abs(value);
}

/// Of a whole block.
template <class T>
bool all_finite(View<const T> values) {
  return std::all_of(values.data, values.data + values.rows * values.cols, [](T x) {
    return std::isfinite(std::real(x)) && std::isfinite(std::imag(x));
  });
}

/// Uniform in [-1, 1), as a pure function of its arguments.
inline double random_at(std::uint64_t stream, std::uint64_t counter) {
  const std::uint64_t bits = workload::random_bits_at(stream, counter);
  return static_cast<double>(static_cast<std::int64_t>(bits >> 11U)) * 0x1p-52 - 1;
}

}  // namespace outcore::dense

/// Applies `X` to each of the four element types, for explicit instantiation.
#define OUTCORE_FOR_EACH_SCALAR(X) X(float) X(double) X(std::complex<float>) X(std::complex<double>)
