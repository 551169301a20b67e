/// A product of integers in floating point is exact as long as no partial sum outgrows the
/// significand. Hölder's inequality bounds them all by the norms of A's rows and of B's columns.
#pragma once

#include <algorithm>
#include <cmath>
#include <exception>

#include "outcore/graph.h"

namespace outcore::workload {

/// The product may be rounded.
struct Inexact : std::exception {
  Inexact(int of_sums, int of_elements) : sum_bits(of_sums), element_bits(of_elements) {}

  /// No partial sum, and no element of A or B, reaches 2 to these powers.
  int sum_bits;
  int element_bits;
};

/// Of one row of A, or one column of B.
struct LineNorms {
  double sum;
  double squares;
  double most;

  void add(double value) {
    sum += std::abs(value);
    squares += value * value;
    most = std::max(most, std::abs(value));
  }
};

/// Whether both files hold integers, and their types alone do not show that their product fits
/// `scalar`.
bool may_round(const MatrixFile& a, const MatrixFile& b, Scalar scalar);

/// Adds the tasks that throw `Inexact` to the graph of a product.
class ExactnessCheck {
 public:
  /// `product` is the tiling of A·B.
  ExactnessCheck(Runtime& runtime, Graph& graph, const Tiling& product, Scalar scalar);

  /// The norms of the rows in tile row `i` of A, for a task to add to.
  Block<LineNorms> rows(Index i) const { return rows_(i, 0); }
  /// T is float or double.
  template <class T>
  void add_of_a(Block<T> tile);
  template <class T>
  void add_of_b(Block<T> tile);
  void conclude();

 private:
  Runtime& runtime_;
  Graph& graph_;
  int significand_bits_;
  Matrix<LineNorms> rows_;
  Matrix<LineNorms> columns_;
};

[[noreturn]] void refuse_inexact_product(const MatrixFile& a, const MatrixFile& b, Scalar scalar,
                                         const Inexact& inexact);

}  // namespace outcore::workload
