/// Floyd–Warshall as a job: checks its files, picks the tiles, runs the graph, and explains what it
/// found.

#include <fmt/core.h>

#include <algorithm>

#include "outcore/error.h"
#include "runtime/files.h"
#include "runtime/needs.h"
#include "runtime/tasks.h"
#include "support/scalars.h"
#include "workloads/common/inputs.h"
#include "workloads/common/tile_choice.h"
#include "workloads/paths/apsp_graph.h"
#include "workloads/paths/kernels.h"
#include "workloads/paths/paths.h"

namespace outcore::paths {
namespace {

Network open_network(Runtime& runtime, const Inputs& weights, const ApspOptions& options) {
  const auto [file, reading] =
      open_graph(runtime, weights, options.input, options.undirected, options.zero_edges);
  workload::require_contents(file, options.run);
  workload::require_square(file);
  const Scalar scalar = workload::working_scalar({file}, options.run.precision);
  if (is_complex(scalar)) {
    throw Error(ErrorKind::bad_input,
                file.path().string() + ": it is complex, but lengths must be real");
  }
  return {file, reading, options, scalar};
}

RunReport run(Runtime& runtime, const Network& network, Counts& counts) {
  const Extent size = network.file.size();
  const RunOptions& options = network.options.run;
  const workload::TileProblem problem{
      .subject = network.file.path(),
      .longest_side = size.rows,
      .tasks =
          [&](Extent tile) {
            const Extent grid = Tiling{size, tile}.grid();
            return workload::volume(grid, grid.rows + 2);
          },
      .record =
          [&](Graph& graph, const workload::TileChoice& choice) {
            // Reading and writing have the memory to themselves.
            const std::uint64_t room = choice.needs.host_room;
            const auto row = static_cast<std::uint64_t>(
                1.2 * bytes_of({choice.tile.rows, size.cols + choice.tile.cols}, network.scalar));
            if (row + (1U << 20U) <= room) let_files_take(graph, row);
            record_apsp(runtime, graph, network, choice.tile, counts);
          }};
  if (!options.dry_run) require_room(runtime, bytes_of(size, network.scalar));
  const workload::TileChoice choice = workload::choose_tile(runtime, problem, options.tile);
  return workload::carry_out(runtime, problem, choice, options, network.scalar, size);
}

}  // namespace

ApspResult find_distances(Runtime& runtime, const Inputs& weights, const ApspOptions& options) {
  const Network network = open_network(runtime, weights, options);
  const MatrixFile& file = network.file;
  const std::string counting =
      has_ids(file) ? "" : fmt::format(" (counting from {})", first_index(file));
  Counts counts{};
  RunReport report;
  try {
    report = run(runtime, network, counts);
  } catch (const NegativeCycle& cycle) {
    throw Error(
        ErrorKind::failed,
        fmt::format(
            "{}: there is a negative cycle through vertex {}{}, so "
            "no path through it is shortest{}",
            file.path().string(), name_of_row(file, cycle.vertex), counting,
            network.reading.undirected ? "; in an undirected graph any negative edge is one" : ""));
  } catch (const TooLong& edge) {
    workload::refuse_long_edge(fmt::format("{}: the edge from {} to {}{}", file.path().string(),
                                           name_of_row(file, edge.from), name_of_row(file, edge.to),
                                           counting));
  } catch (const ZerosInDoubt&) {
    workload::refuse_zeros_beside_infinities(file.path());
  }
  report.graph = network.reading;
  return {report, counts.edges, counts.reachable, counts.longest};
}

}  // namespace outcore::paths
