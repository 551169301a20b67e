/// `solve` and `matmul`, which hand a job to the dense workload or to the sparse one.

#include "outcore/matmul.h"
#include "runtime/files.h"
#include "workloads/common/inputs.h"
#include "workloads/common/methods.h"
#include "workloads/dense/dense.h"
#include "workloads/sparse/sparse.h"

namespace outcore {

SolveResult solve(Runtime& runtime, const Input& a, const SolveOptions& options) {
  if (will_iterate(options.method, open_matrix(runtime, a, {.square = true})))
    return sparse::solve_iteratively(runtime, a, options);
  return dense::solve_directly(runtime, a, options);
}

RunReport matmul(Runtime& runtime, const Input& a, const Input& b, const Output& output,
                 const RunOptions& options) {
  const MatrixFile left = workload::open_input(runtime, a, options);
  const MatrixFile rows = left.dimensions() == 1 ? as_row(left) : left;
  const Index inner = rows.size().cols;
  const MatrixFile right = workload::open_input(runtime, b, options, {.rows = inner});
  workload::require_rows(right, left, left.dimensions() - 1);
  if (left.is_sparse()) return sparse::multiply_sparse(runtime, a, left, right, output, options);
  return dense::multiply_dense(runtime, rows, right, output, options);
}

}  // namespace outcore
