#include "workloads/sparse/krylov/inputs.h"

#include <fmt/core.h>

#include "outcore/error.h"
#include "support/scalars.h"
#include "workloads/common/inputs.h"
#include "workloads/sparse/multigrid/modes.h"

namespace outcore::sparse {
namespace {

MatrixFile open_modes(Runtime& runtime, const SolveOptions& options, Index order) {
  MatrixFile modes =
      workload::open_input(runtime, *options.iteration.modes, options.run, {.rows = order});
  const auto [rows, cols] = modes.size();
  if (rows == order && cols >= 1 && cols <= Modes::most && !is_complex(modes.scalar()))
    return modes;
  throw Error(
      ErrorKind::bad_input,
      fmt::format("{}: it is {}{}, but the modes must be real, with {} rows and from 1 to {} "
                  "columns",
                  modes.path().string(), is_complex(modes.scalar()) ? "complex and " : "",
                  workload::shape_of(modes), order, Modes::most));
}

}  // namespace

SystemFiles open_system_files(Runtime& runtime, const Input& input, const SolveOptions& options) {
  const auto [a, b, scalar] = workload::open_system(runtime, input, options);
  SystemFiles files{scalar, b ? b->size() : Extent{a.size().rows, 1}, b, {}, options.output};
  if (options.iteration.modes && options.iteration.preconditioner == Preconditioner::amg) {
    files.modes = open_modes(runtime, options, files.size.rows);
  } else if (options.iteration.modes) {
    runtime.warn("--modes has no effect without --preconditioner amg");
  }
  if (!options.iteration.x0) return files;
  files.x0 =
      workload::open_input(runtime, *options.iteration.x0, options.run, {.rows = files.size.rows});
  if (files.x0->size() == files.size) return files;
  throw Error(ErrorKind::bad_input,
              fmt::format("{}: the shapes do not fit: it is {}, but the solution is {} x {}",
                          files.x0->path().string(), workload::shape_of(*files.x0), files.size.rows,
                          files.size.cols));
}

IterationOptions with_defaults(IterationOptions options, Index order) {
  if (options.tolerance) workload::require_tolerance(*options.tolerance);
  workload::require_range("--max-iterations", options.max_iterations, 0, 62);
  workload::require_range("--restart", std::min(options.restart, std::max<Index>(order, 1)), 1, 12);
  if (!options.max_iterations)
    options.max_iterations = std::clamp<Index>(10 * order, 1000, 100'000);
  options.restart = std::max<Index>(std::min({options.restart, order, *options.max_iterations}), 1);
  return options;
}

}  // namespace outcore::sparse
