/// First fit in the order of falling degree (Welsh and Powell, Comput. J. 10, 1967). The graph is
/// renumbered in that order, so that the colouring is a pass over its pieces.
///
/// At distance 2, each vertex keeps the set of colours that it and its neighbours have, and a
/// colour is free for a vertex if it is in none of its neighbours' sets, nor its own. The sets hold
/// 128 colours. Vertices that find none free wait for another pass, with the next 128.

#include <bit>
#include <numeric>

#include "outcore/error.h"
#include "workloads/common/tiles.h"
#include "workloads/sparse/graphs/job.h"

namespace outcore {
namespace sparse {
namespace {

/// A colour plus 1, so that zero is none yet.
using Shade = std::uint32_t;

struct ColorSet {
  static constexpr Shade capacity = 128;
  std::uint64_t low;
  std::uint64_t high;

  void add(ColorSet other) { *this = {low | other.low, high | other.high}; }
  bool is_full() const { return (low & high) == UINT64_MAX; }
  Shade first_free() const {
    return low != UINT64_MAX ? std::countr_one(low) : 64 + std::countr_one(high);
  }
  static ColorSet of(Shade n) {
    return {std::uint64_t{n < 64} << n % 64, std::uint64_t{n >= 64} << n % 64};
  }
};

/// The rows that begin in one piece, whole: the last may go on in the pieces after it.
class WholeRows {
 public:
  WholeRows(const Piece& first, Views<const std::byte> blocks) : first_(first), blocks_(blocks) {}

  static std::vector<Block<std::byte>> blocks_of(const SparseMatrix& matrix, const Piece& first) {
    std::vector blocks{matrix.block(first)};
    for (const Piece* piece = &first;
         piece->is_continued && (piece == &first || piece->rows == 1);) {
      blocks.push_back(matrix.block(*++piece));
    }
    return blocks;
  }
  static bool has_any(const Piece& piece) { return piece.rows > (piece.continues ? 1 : 0); }

  Index begin() const { return first_.row + (first_.continues ? 1 : 0); }
  Index end() const { return first_.row + first_.rows; }

  /// Until `visit` returns false.
  template <class Visit>
  void for_each_neighbour(Index vertex, const Visit& visit) const {
    for (Index n = 0; n < (vertex + 1 == end() ? blocks_.size() : 1); ++n) {
      const Piece& piece = (&first_)[n];
      for (const Vertex other : neighbours({piece, blocks_[n].data}, vertex - piece.row)) {
        if (!visit(other)) return;
      }
    }
  }

 private:
  const Piece& first_;
  Views<const std::byte> blocks_;
};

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

/// Returns whether any vertex must wait.
bool color_two_apart(const WholeRows& rows, Shade base, Shade* shades, ColorSet* sets) {
  bool waiting = false;
  for (Index vertex = rows.begin(); vertex < rows.end(); ++vertex) {
    if (shades[vertex] != 0) continue;
    ColorSet taken = sets[vertex];
    rows.for_each_neighbour(vertex, [&](Vertex other) {
      taken.add(sets[other]);
      return !taken.is_full();
    });
    waiting |= taken.is_full();
    if (taken.is_full()) continue;
    shades[vertex] = 1 + base + taken.first_free();
    const ColorSet own = ColorSet::of(taken.first_free());
    sets[vertex].add(own);
    rows.for_each_neighbour(vertex, [&](Vertex other) {
      sets[other].add(own);
      return true;
    });
  }
  return waiting;
}

/// Replaces each vertex's degree with its place in the order.
void number_by_degree(const GraphJob& job, const Matrix<Vertex>& degrees) {
  job.run("ordering", [&](Graph& graph) {
    graph.task("order", update(degrees(0, 0)), scratch<Vertex>(job.vertices))
        .cpu([&](View<Vertex> of, std::span<Vertex> places) {
          const std::span vertices(of.data, job.vertices);
          std::fill(places.begin(), places.end(), 0);
          for (const Vertex degree : vertices) ++places[degree];
          std::exclusive_scan(places.rbegin(), places.rend(), places.rbegin(), Vertex{0});
          for (Vertex& degree : vertices) degree = places[degree]++;
        });
  });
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

/// Returns the number of passes. Each takes only the pieces that have vertices waiting.
Index color_at_distance_two(const GraphJob& job, const SparseMatrix& matrix,
                            const Matrix<Shade>& shades) {
  std::vector<std::uint8_t> waiting;
  for (const Piece& piece : matrix.pieces) waiting.push_back(WholeRows::has_any(piece) ? 1 : 0);
  Index passes = 0;
  for (; std::find(waiting.begin(), waiting.end(), 1) != waiting.end(); ++passes) {
    job.run("colouring", [&](Graph& graph) {
      const Matrix<ColorSet> sets = job.per_vertex<ColorSet>();
      graph.discard(sets);
      const Extent pieces{1, std::ssize(waiting)};
      const auto waits = workload::temporary<std::uint8_t>(job.runtime, graph, pieces, pieces);
      for (std::size_t n = 0; n < waiting.size(); ++n) {
        if (waiting[n] == 0) continue;
        graph
            .task("colour", read(WholeRows::blocks_of(matrix, matrix.pieces[n])),
                  update(shades(0, 0)), update(sets(0, 0)), update(waits(0, 0)))
            .near(matrix.position_of(matrix.pieces[n].strip))
            .cpu([&, n](auto blocks, View<Shade> to, View<ColorSet> near, View<std::uint8_t> left) {
              left.data[n] = color_two_apart({matrix.pieces[n], blocks},
                                             passes * ColorSet::capacity, to.data, near.data)
                                 ? 1
                                 : 0;
            });
      }
      graph.fetch(waits(0, 0), waiting.data());
    });
  }
  return passes;
}

}  // namespace
}  // namespace sparse

GraphResult color(Runtime& runtime, const Inputs& inputs, const GraphOptions& options) {
  using namespace sparse;  // NOLINT(google-build-using-namespace)
  if (options.distance != 1 && options.distance != 2) {
    throw Error(ErrorKind::bad_input,
                "--distance " + std::to_string(options.distance) + " is out of range: use 1 or 2");
  }
  GraphOptions undirected = options;
  undirected.undirected = true;
  undirected.input.directed = false;
  GraphJob job(runtime, inputs, undirected, {});
  if (options.run.dry_run) {
    job.note_end(job.load(SparseFile::Direction::both).first, 1, options.distance == 1 ? 8 : 20);
    return job.result;
  }
  std::optional entries = job.sort(SparseFile::Direction::both);
  const Matrix<Vertex> numbers = job.count_degrees(*entries, false);
  number_by_degree(job, numbers);
  entries = entries->renumbered(runtime, numbers(0, 0), job.spare);
  const SparseMatrix matrix = job.build(*entries);
  entries.reset();

  const Matrix<Shade> shades = job.per_vertex<Shade>();
  Index passes = 1;
  if (options.distance == 1) color_at_distance_one(job, matrix, shades);
  if (options.distance == 2) passes = color_at_distance_two(job, matrix, shades);
  job.run("colouring", [&](Graph& graph) {
    graph.task("restore", update(numbers(0, 0)), read(shades(0, 0)))
        .for_host()
        .cpu([&](View<Vertex> to, View<const Shade> from) {
          for (Vertex& number : std::span(to.data, job.vertices)) {
            job.result.colors = std::max<Index>(job.result.colors, from.data[number]);
            number = from.data[number] - 1;
          }
        });
  });
  job.note_end(matrix, passes, options.distance == 1 ? 8 : 20);
  job.save("color", numbers);
  return job.result;
}

}  // namespace outcore
