#include "workloads/dense/solve_tiles.h"

#include <cmath>

#include "workloads/dense/kernels.h"
#include "workloads/dense/workload.h"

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

}  // namespace

TileChoice choose_solve_tile(Runtime& runtime, const System& system, Method method,
                             std::optional<Index> pinned) {
  const bool lu = method == Method::lu;
  const Extent size = system.a.size();
  const auto count = [&](Extent tile) {
    const Extent grid = Tiling{size, tile}.grid();
    const Index sides = Tiling{system.solution_size(), tile}.grid().cols;
    return volume(grid, grid.cols) / (lu ? 3 : 6) + volume(grid, 2 * sides + 4);
  };
  Findings unused;
  return choose_tile(
      runtime,
      {.subject = system.a.path(),
       .longest_side = std::max(size.rows, system.solution_size().cols),
       .preferred_width = preferred_width(
           runtime, volume(size, size.rows / (lu ? 8 : 6) + system.solution_size().cols)),
       .shape =
           [&](Index width) {
             return lu ? lu_tile(size.rows, width) : Extent{width, width};
           },
       .tasks = count,
       .reach =
           [&](Extent tile, double room) {
             const double tiles = room / bytes_of(tile, system.scalar);
             if (!lu) return square_reach(tile, tiles);
             // Whole columns, beside the tiles of L that stream past and those being prefetched.
             const auto height = static_cast<double>(Tiling{size, tile}.grid().rows + 1);
             const double columns =
                 std::floor((tiles - std::min(tiles / 4, std::max(tiles / 12, 4.0)) - 1) / height);
             return static_cast<double>(tile.cols) * std::max(columns - 0.5, 0.1);
           },
       .record =
           [&](Graph& graph, Extent tile) {
             record_solve(runtime, graph, system, {method, tile}, unused);
           }},
      pinned);
}

bool has_room_for_input(const System& system, Method method, const TileChoice& choice) {
  const Scalar wide = with_precision(system.scalar, Precision::float64);
  const Index n = system.order();
  const Index factor_cols = method == Method::lu ? n : (n + choice.tile.cols) / 2;
  const double bytes = bytes_of({n, n + 3 * system.solution_size().cols}, wide) +
                       bytes_of({n, factor_cols}, system.scalar);
  return 1.2 * bytes < static_cast<double>(choice.needs.host_room);
}

}  // namespace outcore::dense
