#pragma once

#include <complex>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "outcore/matrix.h"

namespace outcore {

enum class Precision : std::uint8_t { float32, float64 };

/// The four element types that files are loaded into and saved from.
enum class Scalar { float32, float64, complex64, complex128 };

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

constexpr bool is_complex(Scalar scalar) {
  return scalar == Scalar::complex64 || scalar == Scalar::complex128;
}
constexpr Precision precision_of(Scalar scalar) {
  return scalar == Scalar::float32 || scalar == Scalar::complex64 ? Precision::float32
                                                                  : Precision::float64;
}

constexpr Scalar scalar_of(Precision precision, bool complex) {
  if (precision == Precision::float32) return complex ? Scalar::complex64 : Scalar::float32;
  return complex ? Scalar::complex128 : Scalar::float64;
}

/// Calls `function(T{})` with the type that `scalar` names.
template <class Function>
auto with_scalar(Scalar scalar, const Function& function) {
  if (scalar == Scalar::float32) return function(float{});
  if (scalar == Scalar::float64) return function(double{});
  if (scalar == Scalar::complex64) return function(std::complex<float>{});
  return function(std::complex<double>{});
}

namespace detail {
struct Input;
}

/// An open `.npy`, Matrix Market or `.npz` file or CSR folder, from `Runtime::open`, of which only
/// the header has been read; or a graph, from `Runtime::open_graph`.
class MatrixFile {
 public:
  const std::filesystem::path& path() const;
  /// A one-dimensional array counts as a column.
  Extent size() const;
  /// 1 or 2.
  int dimensions() const;
  /// The same one-dimensional file, counted as a row.
  MatrixFile as_row() const;

  /// Whether the header itself says that the matrix equals its conjugate transpose.
  bool declared_hermitian() const;
  /// Whether it is only a description, which can be planned with but not read.
  bool is_description() const;
  /// Whether it lists entries by their places, and leaves the others out.
  bool is_sparse() const;
  /// The number of the first row in the file's own convention: 1 for Matrix Market and DIMACS.
  Index first_index() const;
  /// Whether it is a graph whose vertices have ids of their own.
  bool has_ids() const;
  /// What the file calls a row: its id, or its number.
  std::string name_of(Index row) const;
  /// Whether `corner` reads little. It must read all of a sparse file.
  bool is_corner_at_hand() const;
  /// The leading `side` by `side` elements, row by row.
  std::vector<std::complex<double>> corner(Index side) const;

  /// The type in which to compute with all of `files`: NumPy's promotion, and double precision
  /// where all hold integers.
  static Scalar common_scalar(const std::vector<MatrixFile>& files);

 private:
  friend class Graph;
  friend class Runtime;
  explicit MatrixFile(std::shared_ptr<const detail::Input> input) : input_(std::move(input)) {}

  std::shared_ptr<const detail::Input> input_;
};

}  // namespace outcore
