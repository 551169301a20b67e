/// Arrays of any number of axes and any element type.
#pragma once

#include <initializer_list>
#include <memory>
#include <vector>

#include "outcore/cuts.h"
#include "outcore/matrix.h"
#include "outcore/scalar.h"

namespace outcore {

/// A shared handle on an array whose blocks the engine keeps in any of its memories. Blocks hold
/// zeros until they are written, and keep their contents from one graph to the next.
///
/// A block's elements lie together in C order. In a kernel's `View`, the rows are its first axis,
/// and the columns all the others.
class Array {
 public:
  /// Refers to none. It can take the result of a workload, as an `Output`.
  Array() = default;
  /// The same blocks as `matrix`.
  template <class T>
  Array(const Matrix<T>& matrix)  // NOLINT(google-explicit-constructor): a matrix is an array
      : Array(matrix.array_, scalar_of<T>(), 2) {}

  explicit operator bool() const { return state_ != nullptr; }
  Scalar scalar() const { return scalar_; }
  const Cuts& cuts() const;
  const std::vector<Index>& shape() const { return cuts().shape(); }

  /// The block of that number. T is the element type, or `std::byte`: views then count elements
  /// all the same.
  template <class T = std::byte>
  Block<T> block(Index number) const {
    if constexpr (!std::is_same_v<T, std::byte>) require_scalar(scalar_of<T>());
    const Block<std::byte> untyped = untyped_block(number);
    return {untyped, untyped.extent};
  }
  /// The block at that position of the grid.
  template <class T = std::byte>
  Block<T> at(std::initializer_list<Index> position) const {
    return block<T>(cuts().number({position.begin(), position.end()}));
  }

  /// The same blocks, typed. It must have at most two axes, and equal tiles. A vector is a column.
  template <class T>
  Matrix<T> matrix() const {
    require_scalar(scalar_of<T>());
    return {state_, tiling()};
  }

 private:
  friend class Graph;
  friend class Runtime;
  friend struct detail::Internals;
  Array(std::shared_ptr<detail::ArrayState> state, Scalar scalar, Cuts cuts);
  /// A matrix's blocks. With `axes` below 2, it is a single row, column or element.
  Array(const std::shared_ptr<detail::ArrayState>& matrix, Scalar scalar, int axes);

  Block<std::byte> untyped_block(Index number) const;
  Tiling tiling() const;
  void require_scalar(Scalar wanted) const;

  std::shared_ptr<detail::ArrayState> state_;
  Scalar scalar_ = Scalar::float64;
  std::shared_ptr<const Cuts> cuts_;
};

}  // namespace outcore
