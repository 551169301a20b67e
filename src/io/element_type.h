#pragma once

#include <complex>
#include <cstdint>

#include "support/scalars.h"

namespace outcore {

/// An element type of a file, as NumPy describes one.
struct ElementType {
  enum class Kind : char { boolean = 'b', integer = 'i', natural = 'u', real = 'f', complex = 'c' };

  Kind kind = Kind::real;
  int bytes = 8;
  bool swapped = false;  ///< Its byte order is not this machine's.

  bool is_integer() const { return kind == Kind::integer || kind == Kind::natural; }
  bool is_complex() const { return kind == Kind::complex; }
};

/// NumPy has no bfloat16, which counts as a real type of two bytes.
constexpr ElementType element_type_of(Scalar scalar) {
  constexpr std::string_view kinds = "ffcciiiiuuuubff";
  return {static_cast<ElementType::Kind>(kinds[static_cast<std::size_t>(scalar)]),
          static_cast<int>(bytes_of(scalar))};
}

/// `type` must be one that a `Scalar` names.
constexpr Scalar scalar_of(ElementType type) {
  auto scalar = Scalar::float32;
  while (element_type_of(scalar).kind != type.kind || element_type_of(scalar).bytes != type.bytes)
    scalar = static_cast<Scalar>(static_cast<int>(scalar) + 1);
  return scalar;
}

/// For messages about a value that breaks it.
constexpr const char* rule_for_values(bool lengths) {
  return lengths ? "a length must be finite, or inf for no edge" : "all values must be finite";
}

}  // namespace outcore
