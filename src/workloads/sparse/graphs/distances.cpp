/// `bfs` and `sssp`: the distances from one source, in edges or by the edges' lengths.
///
/// Both end in `relax` if the edges do not fit. If that has to read them again and again, the ids
/// say nothing of where a vertex lies. The graph is then renumbered, and the search starts anew.

#include "runtime/replay.h"
#include "workloads/sparse/graphs/lengths.h"
#include "workloads/sparse/graphs/level_search.h"
#include "workloads/sparse/graphs/locality.h"
#include "workloads/sparse/graphs/relaxation.h"

namespace outcore {
namespace sparse {
namespace {

class SingleSource {
 public:
  /// Reads the graph.
  explicit SingleSource(GraphJob& job) : job_(job), has_lengths_(job.file.has_values()) {
    if (job.options.run.dry_run) {
      matrix_ = job.load(job.direction()).first;
      choose_room(matrix_->entries);
      return;
    }
    const SortedEntries entries = job.sort(job.direction());
    if (has_lengths_) {
      const LengthSurvey lengths = survey_lengths(job, entries, Precision::float64);
      if (lengths.least < 0) refuse_negative_length(job, lengths);
      degrees_ = lengths.degrees;
      has_lengths_ = !lengths.are_all_one;
    } else {
      degrees_ = job.count_degrees(entries);
    }
    choose_room(entries.count);
    const std::optional<std::string>& source = job.options.source;
    source_ = source ? job.find_vertex(*source) : job.find_busiest(*degrees_);
    matrix_ = job.build(entries, has_lengths_);
  }

  /// Otherwise all edges have the length 1.
  bool has_lengths() const { return has_lengths_; }
  Vertex source() const { return source_; }

  Matrix<Level> find_levels() {
    Matrix<Level> levels = job_.per_vertex<Level>();
    if (!has_work()) return levels;
    const std::optional<Level> frontier =
        search_by_levels(job_, *matrix_, *degrees_, levels, source_, room_);
    degrees_.reset();
    if (frontier && !relax(job_, *matrix_, levels, *frontier, room_, true)) start_anew(levels);
    return levels;
  }

  Matrix<double> find_distances() {
    Matrix<double> distances = job_.per_vertex<double>();
    if (!has_work()) return distances;
    if (!has_lengths_) return as_distances(find_levels());
    degrees_.reset();
    start_from(source_, distances);
    if (!relax(job_, *matrix_, distances, 0.0, room_, true)) start_anew(distances);
    return distances;
  }

  void note_end() {
    const PassCost by_lengths{8, 250, 2000, false, holds_all_};
    const PassCost by_levels{13, job_.is_undirected ? 6.0 : 80.0, 1050, true, holds_all_};
    job_.note_end(*matrix_, 1, has_lengths_ ? by_lengths : by_levels);
  }

 private:
  bool has_work() const { return !job_.options.run.dry_run && job_.vertices > 0; }

  void choose_room(std::uint64_t entries) {
    const auto vertices = static_cast<std::uint64_t>(job_.vertices);
    const std::uint64_t per_piece = 3 * block_bytes(0);
    const std::uint64_t pieces =
        job_.blocking_of({job_.vertices, job_.vertices}, has_lengths_).most_pieces(entries);
    const std::uint64_t whole =
        (has_lengths_ ? 12 * entries + 24 * vertices : 4 * entries + 13 * vertices) +
        per_piece * pieces;
    // The labels, and the lists of what is left to do.
    const std::uint64_t state =
        (has_lengths_ ? 8 : 4) * vertices + vertices / 8 + 64 * pieces + 2 * per_piece;
    room_ = pin_room(job_.runtime, job_.needs.host_room - state, whole);
    holds_all_ = room_ == whole;
  }

  template <class Label>
  void start_from(Vertex source, const Matrix<Label>& labels) const {
    job_.run("searching", [&](Graph& graph) {
      graph.task("start", write(labels(0, 0))).cpu([source](View<Label> to) {
        std::fill_n(to.data, to.rows, unreached<Label>);
        to.data[source] = 0;
      });
    });
  }

  template <class Label>
  void start_anew(Matrix<Label>& labels) {
    labels = job_.per_vertex<Label>();
    const Matrix<Vertex> numbers = number_by_locality(job_, *matrix_);
    matrix_.reset();
    Vertex source = 0;
    job_.run("ordering", [&](Graph& graph) {
      graph.task("find", read(numbers(0, 0))).for_host().cpu([&](View<const Vertex> of) {
        source = of.data[source_];
      });
    });
    matrix_ = job_.build(job_.sort_again(numbers), has_lengths_);
    const Matrix<Label> found = job_.per_vertex<Label>();
    start_from(source, found);
    relax(job_, *matrix_, found, Label{0}, room_, false);
    job_.run("searching", [&](Graph& graph) {
      graph.task("restore", write(labels(0, 0)), read(found(0, 0)), read(numbers(0, 0)))
          .cpu([](View<Label> to, View<const Label> from, View<const Vertex> number) {
            for (Index vertex = 0; vertex < to.rows; ++vertex)
              to.data[vertex] = from.data[number.data[vertex]];
          });
    });
  }

  Matrix<double> as_distances(const Matrix<Level>& levels) const {
    Matrix<double> distances = job_.per_vertex<double>();
    job_.run("searching", [&](Graph& graph) {
      graph.task("widen", write(distances(0, 0)), read(levels(0, 0)))
          .cpu([](View<double> to, View<const Level> from) {
            std::transform(from.data, from.data + from.rows, to.data, as_distance<double, Level>);
          });
    });
    return distances;
  }

  GraphJob& job_;
  bool has_lengths_;
  std::optional<SparseMatrix> matrix_;
  std::optional<Matrix<Vertex>> degrees_;
  Vertex source_ = 0;
  std::uint64_t room_ = 0;  ///< What a task may take beside the labels.
  bool holds_all_ = false;
};

/// Only the totals go to the host program, because a checkpoint logs all that does.
template <class Label>
void count_reached(GraphJob& job, const Matrix<Label>& labels, Vertex source) {
  struct Reach {
    Index vertices;
    Label farthest;
  } reach{};
  const auto block = job.one_block<Reach>(1);
  job.run("counting", [&](Graph& graph) {
    graph.task("reach", write(block(0, 0)), read(labels(0, 0)))
        .cpu([](View<Reach> to, View<const Label> of) {
          Reach all{};
          for (const Label label : std::span(of.data, of.rows)) {
            if (label != unreached<Label>) all = {all.vertices + 1, std::max(all.farthest, label)};
          }
          *to.data = all;
        });
    graph.fetch(block(0, 0), &reach);
  });
  job.result.reached = reach.vertices;
  job.result.longest_distance = reach.farthest;
  job.look_at_ids([&](const VertexNames& names) { job.result.source = names(source); });
}

void count_levels(GraphJob& job, const Matrix<Level>& levels) {
  std::vector<Vertex>& sizes = job.result.level_sizes;
  sizes.resize(static_cast<std::size_t>(job.result.longest_distance) + 1);
  const auto block = job.one_block<Vertex>(std::ssize(sizes));
  job.run("counting", [&](Graph& graph) {
    graph.task("sizes", update(block(0, 0)), read(levels(0, 0)))
        .cpu([](View<Vertex> to, View<const Level> of) {
          for (const Level level : std::span(of.data, of.rows)) {
            if (level != unreached<Level>) ++to.data[level];
          }
        });
    graph.fetch(block(0, 0), sizes.data());
  });
}

}  // namespace
}  // namespace sparse

GraphResult bfs(Runtime& runtime, const Inputs& inputs, const GraphOptions& options) {
  // A path has a level for each vertex.
  sparse::GraphJob job(runtime, inputs, options, {.result_per_vertex = 4});
  sparse::SingleSource search(job);
  const Matrix<sparse::Level> levels = search.find_levels();
  search.note_end();
  if (job.result.vertices > 0) {
    sparse::count_reached(job, levels, search.source());
    sparse::count_levels(job, levels);
  }
  job.save("level", levels);
  return std::move(job.result);
}

GraphResult sssp(Runtime& runtime, const Inputs& inputs, const GraphOptions& options) {
  sparse::GraphJob job(runtime, inputs, options, {.values = EntryValues::lengths});
  sparse::refuse_zeros_in_doubt(job, inputs);
  sparse::SingleSource search(job);
  const Matrix<double> distances = search.find_distances();
  search.note_end();
  if (job.result.vertices > 0) sparse::count_reached(job, distances, search.source());
  job.save("distance", distances);
  return std::move(job.result);
}

}  // namespace outcore
