/// What the graph algorithms share: the budget, the reading, the vertices' ids and the output.
#pragma once

#include "outcore/graph_algorithms.h"
#include "runtime/needs.h"
#include "runtime/processors.h"
#include "runtime/stream_output.h"
#include "support/duration.h"
#include "workloads/sparse/graphs/vertex_output.h"
#include "workloads/sparse/matrix/sparse_matrix.h"

namespace outcore::sparse {

using Vertex = std::uint32_t;
/// A piece of a graph. Its indices are vertices.
using Edges = PieceView<One>;

/// The neighbours that a piece holds of the vertex in its `row`.
inline std::span<const Vertex> neighbours(const Edges& edges, Index row) {
  return {edges.indices() + edges.offsets()[row], edges.indices() + edges.offsets()[row + 1]};
}

/// The number of the piece in which a vertex's row begins.
inline Index first_piece_of(const SparseMatrix& matrix, Vertex vertex) {
  const std::span<const Piece> strip =
      matrix.strip(vertex / static_cast<Vertex>(matrix.blocking.tile.rows));
  const auto ends_before = [vertex](const Piece& piece) {
    return piece.row + piece.rows <= vertex;
  };
  return &*std::partition_point(strip.begin(), strip.end() - 1, ends_before) - matrix.pieces.data();
}

/// What it takes of the budget that one task reads a piece: its block, and its place in the plan.
std::uint64_t room_to_hold(const SparseMatrix& matrix, const Piece& piece);
std::vector<Block<std::byte>> blocks_of(const SparseMatrix& matrix, std::span<const Index> numbers);
std::vector<Block<std::byte>> blocks_of(const SparseMatrix& matrix, std::span<const Piece> pieces);

/// An algorithm's pass over the edges, for predictions.
struct PassCost {
  std::uint64_t state = 0;  ///< The bytes that it keeps for each vertex.
  /// Its work, as the bytes that a core moves in the same time.
  double per_entry = 0;
  double per_vertex = 0;
  bool is_parallel = true;
  bool is_the_only = true;  ///< Whether that is known before the work.
};

class GraphJob {
 public:
  struct Traits {
    EntryValues values = EntryValues::ignored;
    bool is_conversion = false;  ///< So the input may be any matrix.
    /// If the vertices are only the rows or the columns of a matrix, which may have any shape.
    std::optional<MatrixSide> side = {};
    bool sorts_twice = false;
    bool uses_devices = false;
    bool checks_later = false;  ///< The algorithm calls `check_budget` itself.
    /// What it may keep in its largest task, beside two pieces.
    std::uint64_t room_per_vertex = 24;
    std::uint64_t listed_vertices = 0;    ///< The most that its result names.
    std::uint64_t result_per_vertex = 0;  ///< The bytes of its result's other lists.
    std::uint64_t heap_bytes = 0;
  };

  /// Refuses a budget that is too small, as far as that is known before `sort`.
  GraphJob(Runtime& owner, const Inputs& inputs, const GraphOptions& given, const Traits& traits);
  /// Refuses one that is too small for the whole job, and for the tasks that `record_more` adds.
  void check_budget(const std::function<void(Graph&)>& record_more = {});

  /// Both ways for an undirected graph, and otherwise `usual`.
  SparseFile::Direction direction(
      SparseFile::Direction usual = SparseFile::Direction::as_given) const {
    return file.reading.undirected ? SparseFile::Direction::both : usual;
  }
  /// Sets `vertices`, and the ids.
  SortedEntries sort(SparseFile::Direction direction);
  /// Reads the input again, with vertex i renumbered `numbers[i]`.
  SortedEntries sort_again(const Matrix<Vertex>& numbers) const;
  /// How many entries `sort` gives at most.
  std::uint64_t most_entries(SparseFile::Direction direction) const;
  /// In one block: the number of edges that leave each vertex. It also counts `result.edges`.
  Matrix<Vertex> count_degrees(const SortedEntries& entries, bool with_loops = true);
  /// Calls `visit(some entries, the elements of totals)` for all entries, in their order.
  template <class T, class Visit>
  void tally(const SortedEntries& entries, const Matrix<T>& totals, const Visit& visit) const {
    run("counting", [&](Graph& graph) {
      graph
          .task("weights", update(totals(0, 0)), read(entries.held()),
                scratch<std::byte>(SortedEntries::staging_bytes))
          .for_host()
          .cpu([&](View<T> to, auto held, auto staging) {
            entries.visit(0, entries.count, {held, staging}, [&](const Entries& some) {
              runtime.check_stop();
              visit(some, to.data);
            });
          });
    });
  }
  Blocking blocking_of(Extent size, bool with_values) const;
  std::uint64_t most_piece_bytes() const {
    return blocking_of({vertices, vertices}, false).most_piece_bytes();
  }
  SparseMatrix build(const SortedEntries& entries, const Blocking& blocking);
  SparseMatrix build(const SortedEntries& entries, bool with_values = false) {
    return build(entries, blocking_of(entries.size, with_values));
  }
  /// Sorts, counts the degrees and builds, or imagines all that in a dry run. Before the pieces are
  /// made, `note` is told the number of entries.
  std::pair<SparseMatrix, Matrix<Vertex>> load(SparseFile::Direction direction,
                                               const std::function<void(std::uint64_t)>& note = {});
  /// All pieces, in groups of which two fit any budget beside eight bytes for each vertex.
  std::vector<std::span<const Piece>> groups_of(const SparseMatrix& matrix) const;

  template <class T>
  Matrix<T> one_block(Index elements) const {
    const Extent extent{std::max<Index>(elements, 1), 1};
    return runtime.matrix<T>(extent, extent);
  }
  template <class T>
  Matrix<T> per_vertex() const {
    return one_block<T>(vertices);
  }
  /// Starts a graph on the edges.
  void prepare(Graph& graph, std::string_view phase) const;
  void run(std::string_view phase, const std::function<void(Graph&)>& record) const;

  /// Adds a task that gives `use` the function from vertices to their ids, and `values`.
  template <class T, class Use>
  void with_ids(Graph& graph, const Matrix<T>& values, Use use) const {
    graph.task("names", read(blocks_of(ids)), read(values(0, 0)))
        .for_host()
        .io([this, use](Views<const std::uint64_t> list, View<const T> of) {
          use(VertexNames(ids, list), std::span(of.data, vertices));
        });
  }
  /// Gives the host program a look at the ids.
  void look_at_ids(const std::function<void(const VertexNames&)>& look) const;
  /// Throws unless there is a vertex with that id.
  Vertex find_vertex(const std::string& id) const;
  /// The first vertex with the most edges.
  Vertex find_busiest(const Matrix<Vertex>& degrees) const;

  /// See `VertexOutput::write`.
  void save(const char* column, const Array& values, bool are_vertices = false) const {
    if (!options.run.dry_run) output_.write(*this, column, values, are_vertices);
  }

  /// Call it when the algorithm is done, before the result is filled or anything is written. The
  /// work of a pass is that of `cost`. If `record_pass` adds its tasks, `cost` is what a CPU spends
  /// beyond the work that they declare.
  void note_end(const SparseMatrix& matrix, Index passes, const PassCost& cost,
                const std::function<void(Graph&)>& record_pass = {});
  /// About how long it takes until the edges are in pieces.
  double reading_seconds() const;

  Runtime& runtime;
  const GraphOptions& options;
  SparseFile file;
  Index vertices = 0;
  RowIds ids;
  bool is_undirected = false;  ///< Whether each edge also leads back, for whatever reason.
  Needs needs;
  std::uint64_t spare = 0;  ///< For `SparseFile::sort`.
  GraphResult result;

 private:
  Requirements requirements(const SparseFile::Outline& outline) const;
  std::uint64_t listing_bytes(const SparseFile::Outline& outline) const;
  void require_matrix() const;
  double writing_seconds() const;

  KeepProcessors processors_{runtime};
  Traits traits_;
  Stopwatch watch_;
  double read_seconds_ = 0;
  std::uint64_t heap_bytes_ = 0;
  SparseFile::Direction direction_ = SparseFile::Direction::as_given;
  bool has_checked_budget_ = false;
  VertexOutput output_;
};

}  // namespace outcore::sparse
