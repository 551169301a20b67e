#pragma once

#include <exception>

#include "workloads/dense/survey.h"

namespace outcore::dense {

/// The solution is not finite.
struct Overflow : std::exception {};

/// The normwise backward error of Rigal and Gaches, for the worst column. `W` is double or complex
/// double.
template <class W>
class Residual {
 public:
  /// `b` becomes b − A·x. `x` is cut like it, in tiles as high as those of A.
  Residual(Runtime& runtime, Graph& graph, const Matrix<W>& b, const Matrix<W>& x);

  void subtract(const Matrix<W>& a, Index i, Index j);
  /// The block is set by the last of the tasks.
  Block<double> conclude(Block<Norms> norms);

 private:
  struct Column {
    double b;
    double x;
    double residual;
  };

  /// Finds the largest magnitude in each column.
  void measure(const Matrix<W>& matrix, double Column::*field);

  Graph& graph_;
  Matrix<W> b_;
  Matrix<W> x_;
  Matrix<Column> columns_;
  Matrix<double> worst_;
};

}  // namespace outcore::dense
