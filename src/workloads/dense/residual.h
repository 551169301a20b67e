#pragma once

#include <exception>

#include "workloads/dense/survey.h"

namespace outcore::dense {

/// The solution is not finite.
struct Overflow : std::exception {};

struct BackwardErrors {
  double plain;
  /// Of the system with R·A·C, whose norm is taken to be 1. It is at least the plain one, which
  /// shows an x that has underflowed.
  double scaled;
};

/// The normwise backward error of Rigal and Gaches, for the worst column. `W` is double or complex
/// double.
template <class W>
class Residual {
 public:
  /// `b` becomes b − A·x. `x` is cut like it, in tiles as high as those of A.
  Residual(Runtime& runtime, Graph& graph, const Matrix<W>& b, const Matrix<W>& x,
           const Scales& scales);

  void subtract(const Matrix<W>& a, Index i, Index j);
  /// The block is set by the last of the tasks.
  Block<BackwardErrors> conclude(Block<Norms> norms);

 private:
  struct Largest {
    double plain;
    double scaled;
  };
  struct Column {
    Largest b;
    Largest x;
    Largest residual;
  };

  /// Finds the largest magnitude in each column.
  void measure(const Matrix<W>& matrix, Largest Column::*field);

  Graph& graph_;
  Matrix<W> b_;
  Matrix<W> x_;
  Scales scales_;
  Matrix<Column> columns_;
  Matrix<BackwardErrors> worst_;
};

}  // namespace outcore::dense
