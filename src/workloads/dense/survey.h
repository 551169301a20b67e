/// What one pass over the input learns, tile by tile as it is read.
#pragma once

#include <exception>
#include <limits>

#include "workloads/dense/scalars.h"
#include "workloads/dense/scaling.h"

namespace outcore::dense {

struct Norms {
  double one;
  double infinity;
  std::uint64_t reserved;  ///< Stored checkpoints hold blocks of this size.
};

/// Of the columns' sums of magnitudes, or of the rows'.
struct ColumnRange {
  double least;
  double most;

  bool is_even() const { return most <= 100 * least; }
};

/// The first row, counted from 1, that shows A to lack each property. It is 0 if there is none.
struct Symmetry {
  Index not_hermitian;
  Index not_symmetric;
  Index diagonal_not_positive;
};

/// Why the matrix cannot be factored as asked.
struct Unsuitable : std::exception {
  enum class Cause : std::uint8_t { not_hermitian, diagonal_not_positive, too_large, too_small };

  Unsuitable(Cause why, Index at) : cause(why), row(at) {}
  bool only_for_cholesky() const { return cause < Cause::too_large; }

  Cause cause;
  Index row;  ///< Counted from 1.
};

/// Of the precision in which the matrix will be factored.
struct Limits {
  double epsilon;
  double smallest;
  double largest;

  /// The share of a row's magnitude up to which asymmetry is rounding: the input's, and that of the
  /// survey's sums.
  double asymmetry() const { return 8 * epsilon + 56 * std::numeric_limits<double>::epsilon(); }
};

template <class T>
constexpr Limits limits_of() {
  using Range = std::numeric_limits<Real<T>>;
  return {Range::epsilon(), Range::min(), Range::max()};
}

/// Finds the norms and row sums of a matrix of `W`, double or complex double.
///
/// Comparing each element with its mirror image would take a second pass, because the two lie far
/// apart in the file. So A is tested as in Freivalds' check: it counts as Hermitian if A·z and Aᴴ·z
/// agree to rounding in every row, for a fixed random z.
template <class W>
class Survey {
 public:
  /// `hermitian` asks for that test and for a positive diagonal, and needs square tiles.
  Survey(Runtime& runtime, Graph& graph, const Tiling& tiling, bool hermitian,
         const Limits& limits);

  /// Tiles may come row by row or column by column: the sums are the same.
  void add(Block<W> tile, Index i, Index j);
  /// Adds the tasks that throw `Unsuitable`. The block is set by the last of them.
  Block<Norms> conclude();
  /// b = A·1
  void row_sums(const Matrix<W>& b);
  /// b = A·z, for a random z. Ones may be solved for exactly even with unstable factors.
  void random_sums(const Matrix<W>& b);
  /// Sets R so that each row's magnitudes sum to 1, and C to ones.
  void row_scales(const Scales& scales);
  void measure_columns(Block<ColumnRange> range);
  void measure_rows(Block<ColumnRange> range);
  /// The tests of `hermitian`, and that for a complex symmetric A, without throwing.
  void find_symmetry(Block<Symmetry> symmetry);

  struct Row {
    W sum;
    W probe;  ///< Of A·z, without the diagonal, which would only add rounding.
    W diagonal;
    double magnitude;
  };

 private:
  Graph& graph_;
  Tiling tiling_;
  bool hermitian_;
  Limits limits_;
  Matrix<Row> rows_;
  Matrix<double> column_magnitudes_;
  Matrix<W> column_probes_;  ///< Aᵀ·z, likewise.
  Matrix<Norms> norms_;
};

}  // namespace outcore::dense
