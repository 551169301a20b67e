#include "workloads/dense/solve_tiles.h"

#include <cmath>

#include "runtime/matrix_passes.h"
#include "support/scalars.h"
#include "workloads/dense/host_blas.h"
#include "workloads/dense/kernels.h"

namespace outcore::dense {
namespace {

/// LU holds whole tile columns, so a small budget needs narrow tiles. Tall ones then keep the
/// tasks few and the transfers large.
Extent lu_tile(Index order, Index width) {
  const double plenty_of_tasks = std::clamp(2.0 * static_cast<double>(order), 5e4, 1e6);
  constexpr Index least_height = 512;
  const Index columns = (order + width - 1) / width;
  const auto for_planner = static_cast<Index>(std::pow(columns, 3) / 3 / plenty_of_tasks);
  const Index for_transfers = std::min(least_height / width, columns / 8);
  return {width * std::max<Index>(1, std::min(std::max(for_planner, for_transfers), columns / 3)),
          width};
}

/// A match holds eight tiles. With only a few, narrower ones would need more memory and not less.
Extent tournament_tile(Index order, Index width) {
  const Index side = std::min(width, std::max<Index>(64, (order + 3) / 4));
  return {side, side};
}

/// For `Strategy::keep_input`, which changes no bit of the result.
bool keeps_input(const System& system, Method method, const workload::TileChoice& choice) {
  const Scalar wide = with_precision(system.scalar, Precision::float64);
  const Index n = system.order();
  const Index factor_cols = method == Method::lu ? n : (n + choice.tile.cols) / 2;
  const double bytes = bytes_of({n, n + 3 * system.solution_size().cols}, wide) +
                       bytes_of({n, factor_cols}, system.scalar);
  return 1.2 * bytes < static_cast<double>(choice.needs.host_room) &&
         !is_quicker_to_read_again(system.a, bytes_of({n, n}, wide));
}

}  // namespace

workload::TileProblem solve_problem(Runtime& runtime, const System& system, Method method,
                                    Findings& findings) {
  const bool lu = method == Method::lu;
  return {.subject = system.a.path(),
          .longest_side = std::max(system.order(), system.solution_size().cols),
          .tasks =
              [&system, lu](Extent tile) {
                const Extent grid = Tiling{system.a.size(), tile}.grid();
                const Index sides = Tiling{system.solution_size(), tile}.grid().cols;
                return volume(grid, grid.cols) / (lu ? 3 : 6) + volume(grid, 2 * sides + 4);
              },
          .record =
              [&, method](Graph& graph, const workload::TileChoice& choice) {
                const Scalar wide = with_precision(system.scalar, Precision::float64);
                const Index columns = Tiling{system.a.size(), choice.tile}.grid().cols;
                let_files_take_rows(graph, choice.needs,
                                    bytes_of({choice.tile.rows, columns * choice.tile.cols}, wide),
                                    blas_memory(choice.tile));
                record_solve(runtime, graph, system,
                             {method, choice.tile, keeps_input(system, method, choice)}, findings);
              },
          .shape =
              [&system, lu](Index width) {
                if (!lu) return Extent{width, width};
                return system.pivot_groups > 0 ? tournament_tile(system.order(), width)
                                               : lu_tile(system.order(), width);
              }};
}

workload::TileProblem refined_problem(Runtime& runtime, const System& system, Attempt attempt,
                                      Findings& findings) {
  workload::TileProblem problem = solve_problem(runtime, system, attempt.method, findings);
  problem.record = [&, attempt](Graph& graph, const workload::TileChoice& choice) {
    solve_with_refinement(Steps(runtime, choice.tile, graph), system, attempt, findings);
  };
  return problem;
}

}  // namespace outcore::dense
