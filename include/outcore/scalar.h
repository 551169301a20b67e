/// The types of elements.
#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace outcore {

enum class Precision : std::uint8_t { float32, float64 };

/// An element type that is known at run time. The built-in workloads compute in the first four.
enum class Scalar {
  float32,
  float64,
  complex64,
  complex128,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  boolean,
  float16,
  bfloat16,
};

/// The bits of the two types that C++20 lacks.
enum class Float16 : std::uint16_t {};
enum class BFloat16 : std::uint16_t {};

/// As NumPy spells it.
constexpr std::string_view name_of(Scalar scalar) {
  constexpr std::array names{"float32", "float64", "complex64", "complex128", "int8",
                             "int16",   "int32",   "int64",     "uint8",      "uint16",
                             "uint32",  "uint64",  "bool",      "float16",    "bfloat16"};
  return names[static_cast<std::size_t>(scalar)];
}

constexpr std::uint64_t bytes_of(Scalar scalar) {
  constexpr std::array<std::uint8_t, 15> bytes{4, 8, 8, 16, 1, 2, 4, 8, 1, 2, 4, 8, 1, 2, 2};
  return bytes[static_cast<std::size_t>(scalar)];
}

namespace detail {
template <class T, class... Types>
constexpr Scalar place_among() {
  static_assert((std::is_same_v<T, Types> || ...), "not an element type of arrays");
  int place = 0;
  (void)((std::is_same_v<T, Types> || (++place, false)) || ...);
  return static_cast<Scalar>(place);
}
}  // namespace detail

template <class T>
constexpr Scalar scalar_of() {
  return detail::place_among<T, float, double, std::complex<float>, std::complex<double>,
                             std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                             std::uint16_t, std::uint32_t, std::uint64_t, bool, Float16,
                             BFloat16>();
}

}  // namespace outcore
