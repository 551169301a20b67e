/// A whole solve as one graph: read, factor, substitute, check and write.
#pragma once

#include <optional>

#include "outcore/solve.h"
#include "runtime/factor_files.h"
#include "workloads/common/tiles.h"
#include "workloads/dense/condition.h"
#include "workloads/dense/determinant.h"
#include "workloads/dense/residual.h"
#include "workloads/dense/steps.h"

namespace outcore::dense {

struct System {
  MatrixFile a;
  std::optional<MatrixFile> b;
  std::optional<Output> output;
  Scalar scalar;
  bool keeps_factors = false;
  bool is_for_file = false;  ///< The factors are kept only until they are written.
  Index pivot_groups = 0;    ///< `Tournament::groups`, or 0 for partial pivoting.

  std::optional<Tournament> tournament(const Runtime& runtime) const {
    return pivot_groups > 0 ? std::optional(Tournament{runtime, pivot_groups}) : std::nullopt;
  }
  Index order() const { return a.size().rows; }
  Extent solution_size() const { return b ? b->size() : Extent{order(), 1}; }
};

struct Strategy {
  Method method;
  Extent tile;
  /// Whether a copy of A stays in memory for the residual. If not, the file is read again.
  bool keep_input = false;
};

/// What the graph's last tasks hand to the host.
struct Findings {
  Norms norms{};
  Determinant determinant{0, 1};
  Probes probes{};
  BackwardErrors backward_errors{};
  /// An estimate of the solution's relative error, with scaled unknowns.
  double doubt = 0;
  /// Some columns are so small that rounding B decides their unknowns.
  bool has_loose_unknowns = false;
  Index refinements = 0;
  /// With `keeps_factors`: solves for another B, and saves X. It may throw `Overflow` or
  /// `Distrust`.
  std::function<void(Runtime&, const MatrixFile&, const Output&)> again;
  /// With `is_for_file`, in place of that. See `write_factors`.
  std::function<void(const Steps&, const FactorOutput&, const SolveResult&, const Findings&)> store;
};

/// Adds the tasks that throw `Overflow` unless all of `x` is finite.
template <class T>
void require_finite(Graph& graph, const Matrix<T>& x) {
  workload::for_each_index(x.grid(), [&](Index i, Index j) {
    graph.task("check", read(x(i, j))).cpu([](View<const T> values) {
      if (!all_finite(values)) throw Overflow();
    });
  });
}

/// Running the graph may throw `Unsuitable`, `Breakdown`, `Overflow` or `Distrust`.
void record_solve(Runtime& runtime, Graph& graph, const System& system, const Strategy& strategy,
                  Findings& findings);

/// Only the part that reads A, and may throw `Unsuitable`.
void record_survey(Runtime& runtime, Graph& graph, const System& system, const Strategy& strategy);

}  // namespace outcore::dense
