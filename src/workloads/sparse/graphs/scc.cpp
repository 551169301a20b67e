/// Strong components: passes over the edges until a `Condensation` is complete. One is enough if it
/// has room for them all.

#include "runtime/replay.h"
#include "workloads/sparse/graphs/components.h"
#include "workloads/sparse/graphs/condensation.h"

namespace outcore {
namespace sparse {
namespace {

/// That leaves room for two and a half edges for each vertex.
constexpr std::uint64_t room_to_condense = 44;

/// How many of its `entries` edges a condensation keeps at most.
Vertex choose_capacity(const GraphJob& job, std::uint64_t entries) {
  const std::uint64_t room = job.needs.host_room - Condensation::bytes_per_vertex * job.vertices -
                             2 * job.most_piece_bytes();
  const std::uint64_t useful = std::min<std::uint64_t>(entries + 1, UINT32_MAX - 1);
  return static_cast<Vertex>(pin_room(job.runtime, room, useful * Condensation::bytes_per_edge) /
                             Condensation::bytes_per_edge);
}

/// Returns the number of passes.
Index condense(const GraphJob& job, const SparseMatrix& matrix, Vertex capacity,
               const Matrix<Vertex>& roots) {
  const auto state = job.one_block<std::byte>(Condensation::bytes_for(job.vertices, capacity));
  const auto verdict = job.one_block<bool>(1);
  const auto workspace = scratch<Vertex>(2 * job.vertices);
  const auto open = [&job, capacity](View<std::byte> block, std::span<Vertex> memory = {}) {
    return Condensation(job, capacity, block.data, memory);
  };
  Index passes = 0;
  for (bool is_complete = false; !is_complete; ++passes) {
    job.run("contracting", [&](Graph& graph) {
      if (passes == 0)
        graph.task("start", write(state(0, 0))).cpu([=](View<std::byte> to) { open(to).start(); });
      for (const Piece& piece : matrix.pieces) {
        if (piece.entries == 0) continue;
        graph.task("sift", update(state(0, 0)), read(matrix.block(piece)), workspace)
            .cpu([=, &piece](View<std::byte> to, View<const std::byte> block, auto memory) {
              open(to, memory).add(piece, {piece, block.data});
            });
      }
      graph.task("contract", update(state(0, 0)), write(verdict(0, 0)), workspace)
          .cpu([=](View<std::byte> to, View<bool> is_over, auto memory) {
            *is_over.data = open(to, memory).end_pass();
          });
      graph.fetch(verdict(0, 0), &is_complete);
    });
  }
  job.run("contracting", [&](Graph& graph) {
    graph.discard(state);
    graph.task("roots", update(state(0, 0)), write(roots(0, 0)))
        .cpu([&](View<std::byte> from, View<Vertex> to) {
          const Condensation condensation = open(from);
          for (Vertex vertex = 0; vertex < job.vertices; ++vertex)
            to.data[vertex] = condensation.root_of(vertex);
        });
  });
  return passes;
}

}  // namespace
}  // namespace sparse

GraphResult scc(Runtime& runtime, const Inputs& inputs, const GraphOptions& options) {
  using namespace sparse;  // NOLINT(google-build-using-namespace)
  GraphJob job(runtime, inputs, options, {.room_per_vertex = room_to_condense});
  Vertex capacity = 0;
  const auto [matrix, degrees] = job.load(
      job.direction(), [&](std::uint64_t entries) { capacity = choose_capacity(job, entries); });
  Matrix<Vertex> roots = job.per_vertex<Vertex>();
  Index passes = 1;
  if (!options.run.dry_run) {
    if (job.is_undirected) {
      roots = find_weak_components(job, matrix, degrees);
    } else {
      passes = condense(job, matrix, capacity, roots);
    }
    count_components(job, roots);
  }
  job.note_end(matrix, passes,
               job.is_undirected ? cost_of_joining(job)
                                 : PassCost{.state = Condensation::bytes_per_vertex,
                                            .per_entry = 400,
                                            .per_vertex = 100,
                                            .is_parallel = false,
                                            .is_the_only = capacity > matrix.entries});
  job.save("component", roots, true);
  return job.result;
}

}  // namespace outcore
