/// Copies elements from one piece of memory to another, and converts them on the way.
#pragma once

#include <complex>
#include <span>
#include <string>

#include "outcore/source.h"

namespace outcore {

/// The values that an input may hold.
enum class Allowed : std::uint8_t {
  all,
  finite,
  lengths,  ///< Finite ones, and +∞.
};

/// A part in memory that is to be filled.
struct Target {
  /// Its elements lie together, in C order.
  Target(ArrayPart place, void* start, Scalar type);

  ArrayPart part;
  std::byte* data;
  Scalar scalar;
  std::vector<Index> strides;  ///< In bytes.
};

/// A part whose elements lie together, in C order.
Piece piece_at(ArrayPart part, const void* data, Scalar scalar);

/// Throws unless `copy_overlap` can turn `origin`'s elements into `scalar`: they are of that type
/// already, or it is one of the four that workloads compute in, and complex if they are.
void require_convertible(const ArrayInfo& origin, Scalar scalar);

/// Copies the elements that both have. A value that is not allowed, or that the conversion makes
/// infinite, is an error that names its place in `origin`.
void copy_overlap(const ArrayInfo& origin, const Piece& from, const Target& to,
                  Allowed allowed = Allowed::all);

/// Throws "`name`: element [i, j] `cause`".
[[noreturn]] void refuse_element(const std::string& name, std::span<const Index> place,
                                 const std::string& cause);
/// The `cause` for a value that is not finite, or is too large for single precision.
std::string fault_of_value(std::complex<double> value, bool is_length);

}  // namespace outcore
