/// Scales R and C for the rows and columns of A, such that R·A·C has a norm near 1. Errors and
/// condition numbers are judged for that matrix, so the units of an equation or of an unknown do
/// not count.
#pragma once

#include <functional>

#include "outcore/graph.h"

namespace outcore::dense {

/// The elements of R and C for one index.
struct Scale {
  double row;
  double column;
};

/// One column, in tiles as high as those of A.
using Scales = Matrix<Scale>;

void set_to_ones(Graph& graph, const Scales& scales);

/// Adds a pass over A to a graph, and calls `visit(a, i, j)` for each tile of it.
template <class W>
using Pass =
    std::function<void(Graph&, const std::function<void(const Matrix<W>&, Index, Index)>&)>;

/// Finds scales that are powers of two, so that scaling is exact. `W` is double or complex double.
/// Each call runs graphs of its own.
template <class W>
class Equilibration {
 public:
  Equilibration(Runtime& runtime, const Tiling& tiling, Pass<W> pass);

  /// Makes the sums of magnitudes in rows and in columns near 1 by turns (Sinkhorn and Knopp,
  /// Pacific J. Math. 21, 1967). It takes five passes.
  Scales balance();
  /// Keeps C, and sets R to suit it, in one pass. A random factor of up to 4 for each row breaks up
  /// the few patterns on which partial pivoting fails, such as Wilkinson's matrix.
  void fit_rows(const Scales& scales);

 private:
  void fit(const Scales& scales, double Scale::*side, bool shuffles);

  Runtime& runtime_;
  Tiling tiling_;
  Pass<W> pass_;
  std::uint64_t shuffles_ = 0;
};

/// The largest power of two up to `value`, within a range that leaves room to compute.
double power_of_two(double value);

}  // namespace outcore::dense
