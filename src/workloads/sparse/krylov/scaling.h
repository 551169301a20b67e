/// The sizes of a matrix's rows. Multiplying an equation by 1e30 does not change the solution, so
/// where the sizes differ much, residuals are also measured with each row divided by its size.
#pragma once

#include <cmath>

#include "workloads/sparse/matrix/multiply.h"

namespace outcore::sparse {

/// A row's size is its largest magnitude. Empty rows do not count.
struct Balance {
  /// Sizes within this factor of each other count as equal.
  static constexpr double slack = 32;

  Index rows = 0;
  double least = 0;
  double most = 0;
  double scaled_norm = 0;  ///< ‖A‖∞ with each row divided by its size.
  /// Some element of the diagonal is not zero, but far below its row's size. Then it may be the
  /// columns that are badly scaled.
  bool has_weak_diagonal = false;
  /// A tie is a row whose large entries cancel, beside far smaller ones, as where a penalty couples
  /// unknowns. These are the largest size of one, and the largest ratio of a size to what is left.
  double tie_size = 0;
  double tie_ratio = 0;
  Index other_rows = 0;
  Index sum_of_exponents = 0;  ///< Of their sizes, to the base 2.

  /// The geometric mean of the sizes of the rows that are no ties.
  double typical() const {
    if (other_rows == 0) return least;
    return std::exp2(static_cast<double>(sum_of_exponents) / static_cast<double>(other_rows));
  }

  /// By how much dividing a tie by its size shrinks the equation in its small entries.
  double contrast_of_ties() const {
    return most == 0 ? 0 : std::min(tie_size / typical(), tie_ratio);
  }

  /// Whether the matrix can be taken as it is: its rows are alike, and their squares are in range.
  bool is_even() const {
    return most == 0 || (most <= slack * least && least > 1e-100 && most < 1e100);
  }
};

/// Finds the `Balance` within a graph that reads the matrix anyway.
template <class T>
class BalanceSurvey {
 public:
  BalanceSurvey(Runtime& runtime, Graph& graph, const SparseMatrix& matrix);

  /// Pieces must come in order.
  void add(const Piece& piece);
  void fetch(Balance* result);

 private:
  struct Strip;

  Graph& graph_;
  const SparseMatrix& matrix_;
  Matrix<Strip> strips_;
  Matrix<Balance> total_;
};

/// Sets `sizes`, which holds zeros, to the rows' sizes rounded down to powers of two. An empty row
/// gets 1.
template <class T>
void find_row_sizes(Graph& graph, const SparseMatrix& matrix, const Matrix<double>& sizes);

/// Changes the matrix's blocks in place.
template <class T>
void divide_rows(Graph& graph, const SparseMatrix& matrix, const Matrix<double>& sizes);

/// Whether the matrix is Hermitian to rounding once it is scaled to a diagonal of ones. `inverse`
/// is that of its diagonal, which is positive. It runs two products.
template <class T>
bool is_hermitian_when_scaled(Runtime& runtime, const SparseMatrix& matrix,
                              const Multiplier& multiplier, const Matrix<T>& inverse);

/// The share of a matrix's Frobenius norm up to which asymmetry counts as rounding.
template <class T>
constexpr double asymmetry_of_rounding = sizeof(T) < sizeof(Wide<T>) ? 1e-6 : 1e-9;

}  // namespace outcore::sparse
