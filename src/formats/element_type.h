#pragma once

#include <complex>
#include <cstdint>

#include "toolkit/scalars.h"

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

/// For messages about a value that breaks it.
constexpr const char* rule_for_values(bool lengths) {
  return lengths ? "a length must be finite, or inf for no edge" : "all values must be finite";
}

/// Tiles that lie side by side, or one above the other, in a file's order.
struct TileRun {
  Index i = 0;  ///< The first tile.
  Index j = 0;
  Index count = 1;
  bool downward = false;

  Index row(Index n) const { return downward ? i + n : i; }
  Index col(Index n) const { return downward ? j : j + n; }
};

}  // namespace outcore
