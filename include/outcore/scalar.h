/// The element types of files, and of the built-in workloads.
#pragma once

#include <complex>
#include <cstdint>
#include <type_traits>

namespace outcore {

enum class Precision : std::uint8_t { float32, float64 };

/// The four element types that files are loaded into and saved from, and that of a product of
/// integers which is too large for them.
enum class Scalar { float32, float64, complex64, complex128, int64 };

template <class T>
constexpr Scalar scalar_of() {
  if constexpr (std::is_same_v<T, float>) {
    return Scalar::float32;
  } else if constexpr (std::is_same_v<T, double>) {
    return Scalar::float64;
  } else if constexpr (std::is_same_v<T, std::complex<float>>) {
    return Scalar::complex64;
  } else {
    static_assert(std::is_same_v<T, std::complex<double>>, "not an element type of files");
    return Scalar::complex128;
  }
}

}  // namespace outcore
