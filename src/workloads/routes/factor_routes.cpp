/// `factor` and `Factors`, and solves with a factor file.

#include "workloads/routes/factor_routes.h"

#include <fmt/core.h>

#include "outcore/error.h"
#include "runtime/factor_files.h"
#include "runtime/processors.h"
#include "runtime/runtime_state.h"
#include "support/scalars.h"
#include "workloads/common/inputs.h"
#include "workloads/common/methods.h"
#include "workloads/dense/dense.h"
#include "workloads/multifrontal/factor_file.h"
#include "workloads/multifrontal/failures.h"
#include "workloads/routes/sparse_choice.h"

namespace outcore {
namespace {

using workload::KeptFactors;
using workload::StoredSystem;

SolveOptions as_solve(const FactorOptions& options) {
  if (is_iterative(options.method))
    throw Error(ErrorKind::bad_input, "factors come from a run of cholesky, lu, ldlt or sparse");
  return {.method = options.method,
          .run = options.run,
          .mixed_precision = options.mixed_precision,
          .pivoting = options.pivoting};
}

/// Calls `sparse`, which chooses its processors itself, or `dense`, or the one after the other.
template <class Sparse, class Dense>
SolveResult route_factoring(Runtime& runtime, const Input& a, const SolveOptions& options,
                            const Sparse& sparse, const Dense& dense) {
  // While A is open, the output cannot be that file.
  const MatrixFile matrix = workload::open_input(runtime, a, options.run, {.square = true});
  workload::require_square(matrix);
  if (options.method == Method::sparse) return sparse();
  if (leaves_choice(matrix, options) && reason_for_dense(runtime, a).empty()) {
    const bool has_other_way = may_end_dense(matrix);
    try {
      return sparse();
    } catch (const multifrontal::UnstableFactors&) {
      if (!has_other_way) throw;
    } catch (const BudgetError&) {
      if (!has_other_way || has_checkpoints(runtime)) throw;
    }
  }
  return run_where_faster(runtime, options, dense);
}

bool is_sparse(const FactorFile& file) { return file.choice("kind", {"dense", "sparse"}) == 1; }

SolveResult route_description(const FactorFile& file) {
  return is_sparse(file) ? multifrontal::describe_file(file) : dense::describe_file(file);
}

SolveResult route_stored(Runtime& runtime, const StoredSystem& system) {
  return is_sparse(*system.file) ? multifrontal::solve_with_file(runtime, system)
                                 : dense::solve_with_file(runtime, system);
}

/// What a factor file says of itself. Throws if the options ask for other factors than it holds.
SolveResult describe_for(const FactorFile& file, const SolveOptions& options) {
  SolveResult stored = route_description(file);
  const auto refuse = [&](std::string_view held, std::string_view option) {
    throw Error(ErrorKind::bad_input,
                fmt::format("{}: it holds factors {}, so leave {} out", file.name(), held, option));
  };
  if (options.method != Method::automatic && options.method != stored.method)
    refuse("by the method " + file.text("method"), "--method");
  const Precision precision = precision_of(stored.run.scalar);
  if (options.run.precision.value_or(precision) != precision)
    refuse(fmt::format("for solutions of type {}", name_of(stored.run.scalar)), "--precision");
  return stored;
}

MatrixFile open_sides(Runtime& runtime, const Input& b, const RunOptions& options, Index order) {
  MatrixFile file = workload::open_input(runtime, b, options, {.rows = order});
  if (file.size().rows == order) return file;
  throw Error(ErrorKind::bad_input,
              fmt::format("{}: the shapes do not fit: it is {}, but needs {} rows", b.name(),
                          workload::shape_of(file), order));
}

KeptFactors open_stored(Runtime& runtime, const Input& a, const SolveOptions& options) {
  const std::shared_ptr<const FactorFile> file = open_factor_file(runtime, a);
  return {describe_for(*file, options),
          [file, run = options.run](Runtime& on, const MatrixFile& b, const Output& output) {
            route_stored(on, {file, b, output, run});
          }};
}

}  // namespace

SolveResult solve_with_factor_file(Runtime& runtime, const Input& a, const SolveOptions& options) {
  StoredSystem system{open_factor_file(runtime, a), {}, options.output, options.run};
  const Index order = describe_for(*system.file, options).run.size.rows;
  if (options.b) system.b = open_sides(runtime, *options.b, options.run, order);
  return route_stored(runtime, system);
}

SolveResult factor(Runtime& runtime, const Input& a, const std::filesystem::path& file,
                   const FactorOptions& options) {
  const SolveOptions given = as_solve(options);
  return route_factoring(
      runtime, a, given,
      [&] { return multifrontal::factor_to_file(runtime, a, given, FactorOutput(runtime, file)); },
      [&](Runtime& on, const SolveOptions& with) {
        return dense::factor_to_file(on, a, with, FactorOutput(on, file));
      });
}

Factors::Factors(Runtime& runtime, const Input& a, const FactorOptions& options)
    : runtime_(runtime) {
  if (options.run.dry_run) throw Error(ErrorKind::bad_input, "factors come from a run, not a plan");
  KeptFactors kept;
  if (is_factor_file(a)) {
    kept = open_stored(runtime, a, as_solve(options));
  } else {
    const SolveOptions given = as_solve(options);
    route_factoring(
        runtime, a, given,
        [&] { return (kept = multifrontal::keep_factors(runtime, a, given)).result; },
        [&](Runtime& on, const SolveOptions& with) {
          const KeptFactors made = dense::keep_factors(on, a, with);
          if (!with.run.dry_run) kept = made;
          return made.result;
        });
  }
  result_ = kept.result;
  solve_ = std::move(kept.solve);
  spill(runtime_);
}

void Factors::solve(const Input& b, const Output& output) {
  const KeepProcessors keep(runtime_);
  solve_(runtime_, open_sides(runtime_, b, {}, result_.run.size.rows), output);
  spill(runtime_);
}

}  // namespace outcore
