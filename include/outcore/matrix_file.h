#pragma once

#include <filesystem>
#include <memory>
#include <utility>

#include "outcore/matrix.h"
#include "outcore/scalar.h"

namespace outcore {

namespace detail {
struct MatrixFileState;
}

/// An open matrix or vector, from `Runtime::open`.
/// Only its header has been read, or a text table's shape counted.
class MatrixFile {
 public:
  /// Of an input that is no file, its name.
  const std::filesystem::path& path() const;
  /// A one-dimensional array counts as a column.
  Extent size() const;
  /// 1 or 2.
  int dimensions() const;
  /// The type in which to compute with it: double precision if it holds integers.
  Scalar scalar() const;
  /// Whether it lists entries by their places, and leaves the others out.
  bool is_sparse() const;

 private:
  friend struct detail::Internals;
  explicit MatrixFile(std::shared_ptr<const detail::MatrixFileState> input)
      : input_(std::move(input)) {}

  std::shared_ptr<const detail::MatrixFileState> input_;
};

}  // namespace outcore
