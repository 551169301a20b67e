/// A matrix that is read once and then multiplies many vectors, as an eigensolver's does.
#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>

#include "outcore/workload.h"

namespace outcore {

/// A sparse or dense matrix in blocks. As many of them as the budget allows stay in memory between
/// the products, and each product reads the others from scratch.
class Operator {
 public:
  /// Reads the matrix, which is not needed afterwards. It takes no dry run.
  Operator(Runtime& runtime, const Input& a, const RunOptions& options = {});

  /// Its `size` and `scalar` are those of the matrix.
  const RunReport& report() const;

  /// y = A·x. Both lie in the caller's memory, do not overlap, and are of the matrix's type. Their
  /// columns share each reading of the matrix. All ranks give the same x, and each gets all of y.
  template <class T>
  void multiply(std::type_identity_t<View<const T>> x, View<T> y) {
    apply(false, scalar_of<T>(), as_bytes<const std::byte>(x), as_bytes<std::byte>(y));
  }
  /// Likewise y = Aᴴ·x, from the same blocks.
  template <class T>
  void multiply_adjoint(std::type_identity_t<View<const T>> x, View<T> y) {
    apply(true, scalar_of<T>(), as_bytes<const std::byte>(x), as_bytes<std::byte>(y));
  }

 private:
  struct State;

  /// It still counts elements.
  template <class Byte, class T>
  static View<Byte> as_bytes(View<T> view) {
    return {reinterpret_cast<Byte*>(view.data), view.rows, view.cols, view.stride};
  }
  void apply(bool adjoint, Scalar scalar, View<const std::byte> x, View<std::byte> y);

  std::shared_ptr<State> state_;
};

}  // namespace outcore
