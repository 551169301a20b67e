/// `solve` and `matmul`, which hand a job to the dense workload or to the sparse one.

#include "outcore/error.h"
#include "outcore/matmul.h"
#include "runtime/files.h"
#include "runtime/processors.h"
#include "runtime/replay.h"
#include "runtime/runtime_state.h"
#include "workloads/common/inputs.h"
#include "workloads/common/methods.h"
#include "workloads/dense/dense.h"
#include "workloads/multifrontal/multifrontal.h"
#include "workloads/routes/factor_routes.h"
#include "workloads/routes/solvers.h"
#include "workloads/routes/sparse_choice.h"
#include "workloads/sparse/sparse.h"

namespace outcore {
namespace {

RunReport route_product(Runtime& runtime, const Input& a, const Input& b, const Output& output,
                        const RunOptions& options) {
  const MatrixFile left = workload::open_input(runtime, a, options);
  const MatrixFile rows = left.dimensions() == 1 ? as_row(left) : left;
  const Index inner = rows.size().cols;
  const MatrixFile right = workload::open_input(runtime, b, options, {.rows = inner});
  workload::require_rows(right, left, left.dimensions() - 1);
  if (left.is_sparse()) return sparse::multiply_sparse(runtime, a, left, right, output, options);
  return dense::multiply_dense(runtime, rows, right, output, options);
}

}  // namespace

SolveResult solve(Runtime& runtime, const Input& a, const SolveOptions& options) {
  if (is_factor_file(a)) {
    return run_where_faster(runtime, options, [&](Runtime& on, const SolveOptions& with) {
      return solve_with_factor_file(on, a, with);
    });
  }
  std::optional<MatrixFile> matrix = open_matrix(runtime, a, {.square = true});
  bool chooses = leaves_choice(*matrix, options);
  const bool iterates = will_iterate(options.method, *matrix);
  matrix.reset();
  if (chooses && has_checkpoints(runtime)) {
    // A checkpoint holds the work of one kind of processor, which comes first in it.
    runtime.gpus();
    chooses = may_begin_with(runtime, "a method chosen by its cost");
  }
  if (chooses) return solve_by_cost(runtime, a, options);
  if (options.method == Method::sparse) return multifrontal::Job(runtime, a, options).run().result;
  if (!iterates) return solve_densely(runtime, a, options);
  if (options.mixed_precision) {
    throw Error(ErrorKind::bad_input,
                "--precision mixed needs dense factors; give --method cholesky, lu or ldlt");
  }
  return solve_by_iteration(runtime, a, options);
}

RunReport matmul(Runtime& runtime, const Input& a, const Input& b, const Output& output,
                 const RunOptions& options) {
  return run_where_faster(runtime, options, [&](Runtime& on, const RunOptions& with) {
    return route_product(on, a, b, output, with);
  });
}

}  // namespace outcore
