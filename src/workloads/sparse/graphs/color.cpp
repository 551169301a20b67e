/// First fit in the order of falling degree (Welsh and Powell, Comput. J. 10, 1967). The graph is
/// renumbered in that order, so that the colouring is a pass over its pieces.
///
/// A partial colouring (Gebremedhin, Manne and Pothen, SIAM Review 47, 2005) is one of the rows of
/// a matrix, or of its transpose, in which rows differ if they have an entry in the same column.

#include <numeric>

#include "outcore/error.h"
#include "runtime/replay.h"
#include "workloads/sparse/graphs/two_apart.h"
#include "workloads/sparse/graphs/whole_rows.h"

namespace outcore {
namespace sparse {
namespace {

/// `taken[shade]` is one more than the last vertex that saw that shade.
void color_neighbours_apart(const WholeRows& rows, Shade* shades, Vertex* taken) {
  for (Index vertex = rows.begin(); vertex < rows.end(); ++vertex) {
    const auto mark = static_cast<Vertex>(vertex + 1);
    rows.for_each_neighbour(vertex, [&](Vertex other) {
      if (other < vertex) taken[shades[other] - 1] = mark;
      return other < vertex;
    });
    shades[vertex] =
        1 + static_cast<Shade>(
                std::find_if(taken, taken + mark, [&](Vertex by) { return by != mark; }) - taken);
  }
}

void color_at_distance_one(const GraphJob& job, const SparseMatrix& matrix,
                           const Matrix<Shade>& shades) {
  job.run("colouring", [&](Graph& graph) {
    const Matrix<Vertex> taken = job.per_vertex<Vertex>();
    graph.discard(taken);
    for (const Piece& piece : matrix.pieces) {
      if (!WholeRows::has_any(piece)) continue;
      graph
          .task("colour", read(WholeRows::blocks_of(matrix, piece)), update(shades(0, 0)),
                update(taken(0, 0)))
          .near(matrix.position_of(piece.strip))
          .cpu([&piece](auto blocks, View<Shade> to, View<Vertex> marks) {
            color_neighbours_apart({piece, blocks}, to.data, marks.data);
          });
    }
  });
}

/// Replaces each degree with its place in the order. Those from `second_side` on are ordered apart.
void number_by_degree(const GraphJob& job, const Matrix<Vertex>& degrees, Index second_side) {
  job.run("ordering", [&](Graph& graph) {
    graph.task("order", update(degrees(0, 0)), scratch<Vertex>(degrees.size().rows))
        .cpu([&](View<Vertex> of, std::span<Vertex> places) {
          const std::span all(of.data, of.rows);
          for (const std::span<Vertex> side : {all.first(second_side), all.subspan(second_side)}) {
            std::fill(places.begin(), places.end(), 0);
            for (const Vertex degree : side) ++places[degree];
            std::exclusive_scan(places.rbegin(), places.rend(), places.rbegin(), Vertex{0});
            for (Vertex& degree : side) degree = places[degree]++;
          }
        });
  });
}

/// The matrix in the order of the colouring.
struct Ordered {
  SparseMatrix matrix;
  Matrix<Vertex> numbers;  ///< The row that each vertex has become, from element `first` on.
  Index first = 0;
};

Ordered order_graph(GraphJob& job) {
  std::optional entries = job.sort(SparseFile::Direction::both);
  const Matrix<Vertex> numbers = job.count_degrees(*entries, false);
  number_by_degree(job, numbers, job.vertices);
  entries = entries->renumbered(job.runtime, numbers(0, 0), job.spare);
  return {job.build(*entries), numbers};
}

Ordered order_sides(GraphJob& job, bool by_columns) {
  std::optional entries = job.sort(job.direction());
  const auto [rows, cols] = entries->size;
  const auto numbers = job.one_block<Vertex>(rows + cols);
  job.tally(*entries, numbers, [rows = rows](const Entries& some, Vertex* degrees) {
    for (Index n = 0; n < some.count; ++n) ++degrees[some.rows[n]], ++degrees[rows + some.cols[n]];
  });
  number_by_degree(job, numbers, rows);
  entries = entries->renumbered(job.runtime, numbers(0, 0), job.spare, rows, by_columns);
  return {job.build(*entries), numbers, by_columns ? rows : 0};
}

/// Leaves each vertex's colour at the start of `ordered.numbers`.
void restore_order(GraphJob& job, const Ordered& ordered, const Matrix<Shade>& shades) {
  job.run("colouring", [&](Graph& graph) {
    graph.task("restore", update(ordered.numbers(0, 0)), read(shades(0, 0)))
        .for_host()
        .cpu([&](View<Vertex> to, View<const Shade> from) {
          for (Index vertex = 0; vertex < job.vertices; ++vertex) {
            const Shade shade = from.data[to.data[ordered.first + vertex]];
            job.result.colors = std::max<Index>(job.result.colors, shade);
            to.data[vertex] = shade - 1;
          }
        });
  });
}

}  // namespace
}  // namespace sparse

GraphResult color(Runtime& runtime, const Inputs& inputs, const GraphOptions& options) {
  using namespace sparse;  // NOLINT(google-build-using-namespace)
  if (options.distance != 1 && options.distance != 2) {
    throw Error(ErrorKind::bad_input,
                "--distance " + std::to_string(options.distance) + " is out of range: use 1 or 2");
  }
  GraphOptions own = options;
  if (!options.partial) own.undirected = true, own.input.directed = false;
  GraphJob job(runtime, inputs, own, {.side = options.partial, .sorts_twice = true});
  const bool is_plain = options.distance == 1 && !options.partial;
  const PassCost cost =
      is_plain ? PassCost{8, 30, 150, false} : PassCost{20, 60, 300, false, false};
  if (options.run.dry_run) {
    job.note_end(job.load(job.direction()).first, 1, cost);
    return job.result;
  }
  if (!is_plain) depart_from_old_checkpoints(runtime);
  const Ordered ordered =
      options.partial ? order_sides(job, options.partial == MatrixSide::columns) : order_graph(job);
  const Matrix<Shade> shades = job.per_vertex<Shade>();
  Index passes = 1;
  if (is_plain) {
    color_at_distance_one(job, ordered.matrix, shades);
  } else {
    passes = color_two_apart(job, ordered.matrix, shades, !options.partial);
  }
  restore_order(job, ordered, shades);
  job.note_end(ordered.matrix, passes, cost);
  job.save("color", ordered.numbers);
  return job.result;
}

}  // namespace outcore
