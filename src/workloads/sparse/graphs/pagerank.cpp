/// PageRank by the power method (Page, Brin, Motwani and Winograd, 1999). Each vertex pulls the
/// shares of those that lead to it, so an iteration is a product with the transposed graph.

#include <fmt/format.h>

#include "outcore/error.h"
#include "runtime/replay.h"
#include "workloads/common/inputs.h"
#include "workloads/sparse/graphs/personalization.h"
#include "workloads/sparse/graphs/weights.h"
#include "workloads/sparse/matrix/multiply.h"

namespace outcore {
namespace sparse {
namespace {

struct Totals {
  double change;
  double dangling;  ///< The rank of the vertices that no edge leaves.
};

/// `Degree` counts the edges that leave a vertex, or adds up their weights.
template <class Degree>
class PageRank {
 public:
  PageRank(GraphJob& job, const SparseMatrix& matrix, Matrix<Degree> degrees,
           std::optional<Matrix<double>> restarts)
      : job_(job),
        matrix_(matrix),
        degrees_(std::move(degrees)),
        restarts_(std::move(restarts)),
        multiplier_(job.runtime, matrix, job.needs, 8 * job.vertices),
        ranks_(job.runtime.matrix<double>({job.vertices, 1}, {matrix.blocking.tile.rows, 1})),
        sums_(job.runtime.matrix<double>(ranks_.size(), ranks_.tiling().tile)),
        shares_(job.per_vertex<double>()),
        totals_(job.runtime.matrix<Totals>({strips() + 1, 1}, {1, 1})) {}

  /// Returns the last change.
  double run() {
    // All of the rank starts as dangling, which spreads it as a restart does.
    job_.run("iterating", [&](Graph& graph) {
      graph.task("start", write(totals_(strips(), 0))).cpu([](View<Totals> to) {
        *to.data = {0, 1};
      });
      for (Index strip = 0; strip < strips(); ++strip) record_update(graph, strip);
      record_gathering(graph);
    });
    Graph graph(job_.runtime);
    job_.prepare(graph, "iterating");
    record_iteration(graph);
    const GraphOptions& options = job_.options;
    graph.plan().repeat([&] {
      ++job_.result.iterations;
      if (options.log) options.log(job_.result.iterations, seen_.change);
      return seen_.change > options.tolerance && job_.result.iterations < options.max_iterations;
    });
    return seen_.change;
  }

  void record_iteration(Graph& graph) {
    for (Index strip = 0; strip < strips(); ++strip) {
      multiplier_.record(graph, strip, shares_, 0, sums_(strip, 0), true);
      record_update(graph, strip);
    }
    record_gathering(graph);
  }

  /// In one block.
  const Matrix<double>& ranks() {
    job_.run("writing", [&](Graph& graph) { gather(graph, ranks_); });
    return shares_;
  }

 private:
  Index strips() const { return matrix_.blocking.strips(); }

  /// Turns the sums into the new ranks, and leaves in their place what each edge carries next.
  void record_update(Graph& graph, Index strip) const {
    graph
        .task("rank", update(ranks_(strip, 0)), update(sums_(strip, 0)), read(degrees_(0, 0)),
              read(totals_(strips(), 0)), update(totals_(strip, 0)),
              read(restarts_ ? restarts_->column(0) : std::vector<Block<double>>()))
        .touches(36.0 * static_cast<double>(ranks_(strip, 0).extent.rows))
        .near(matrix_.position_of(strip))
        .cpu([top = strip * matrix_.blocking.tile.rows, damping = job_.options.damping,
              count = static_cast<double>(job_.vertices)](
                 View<double> ranks, View<double> sums, View<const Degree> degrees,
                 View<const Totals> before, View<Totals> to, Views<const double> restarts) {
          const double restarting = 1 - damping + damping * before.data->dangling;
          const double* shares = restarts.size() > 0 ? restarts[0].data + top : nullptr;
          const double even = restarting / count;
          Totals totals{};
          for (Index n = 0; n < ranks.rows; ++n) {
            const double base = shares != nullptr ? restarting * shares[n] : even;
            const double rank = base + damping * sums.data[n];
            const Degree degree = degrees.data[top + n];
            totals.change += std::abs(rank - std::exchange(ranks.data[n], rank));
            totals.dangling += degree == 0 ? rank : 0;
            sums.data[n] = rank / (degree == 0 ? 1 : degree);
          }
          *to.data = totals;
        });
  }

  void record_gathering(Graph& graph) {
    std::vector<Block<Totals>> parts = totals_.column(0);
    parts.pop_back();
    graph.task("sum", update(totals_(strips(), 0)), read(parts))
        .cpu([](View<Totals> to, Views<const Totals> from) {
          Totals all{};
          for (Index n = 0; n < from.size(); ++n)
            all = {all.change + from[n].data->change, all.dangling + from[n].data->dangling};
          *to.data = all;
        });
    graph.fetch(totals_(strips(), 0), &seen_);
    gather(graph, sums_);
  }

  void gather(Graph& graph, const Matrix<double>& tiles) const {
    graph.task("gather", update(shares_(0, 0)), read(tiles.column(0)))
        .parallel(
            [](Workers& workers, View<double> to, Views<const double> from) {
              workers.parallel_for(from.size(), [&](Index n) {
                std::copy_n(from[n].data, from[n].rows, to.data + n * from[0].rows);
              });
            },
            job_.runtime.threads());
  }

  GraphJob& job_;
  const SparseMatrix& matrix_;
  Matrix<Degree> degrees_;
  std::optional<Matrix<double>> restarts_;  ///< Without them, each vertex has the same share.
  Multiplier multiplier_;
  Matrix<double> ranks_;
  Matrix<double> sums_;
  Matrix<double> shares_;
  Matrix<Totals> totals_;  ///< Of each strip, and then of all.
  Totals seen_{};
};

void check_options(const GraphOptions& options) {
  if (!(options.damping >= 0 && options.damping <= 1)) {
    throw Error(ErrorKind::bad_input,
                fmt::format("--damping {} is out of range: use 0 to 1", options.damping));
  }
  workload::require_tolerance(options.tolerance);
  workload::require_range("--max-iterations", options.max_iterations, 1, 62);
  workload::require_range("--top", options.top, 0, 62);
}

/// Of equal ranks, the least id comes first.
void list_top(GraphJob& job, const Matrix<double>& ranks) {
  job.run("writing", [&](Graph& graph) {
    job.with_ids(graph, ranks, [&](const VertexNames& names, std::span<const double> rank) {
      const auto is_above = [&](Index a, Index b) {
        return rank[a] > rank[b] || (rank[a] == rank[b] && a < b);
      };
      std::vector<Index> best;
      for (Index vertex = 0; vertex < job.vertices && job.options.top > 0; ++vertex) {
        if (std::ssize(best) == job.options.top) {
          if (!is_above(vertex, best.front())) continue;
          std::pop_heap(best.begin(), best.end(), is_above);
          best.pop_back();
        }
        best.push_back(vertex);
        std::push_heap(best.begin(), best.end(), is_above);
      }
      std::sort_heap(best.begin(), best.end(), is_above);
      for (const Index vertex : best) job.result.top.emplace_back(names(vertex), rank[vertex]);
    });
  });
}

template <class Degree>
GraphResult rank_vertices(GraphJob& job, const SparseMatrix& matrix, const Matrix<Degree>& degrees,
                          const Personalization& personalization) {
  const GraphOptions& options = job.options;
  std::optional<Matrix<double>> restarts;
  if (personalization.is_given()) {
    depart_from_old_checkpoints(job.runtime);
    restarts = personalization.load(job);
  }
  PageRank method(job, matrix, degrees, restarts);
  const double change = options.run.dry_run || job.vertices == 0 ? 0 : method.run();
  if (change > options.tolerance) {
    const std::string cause = fmt::format(
        "{}: PageRank did not converge: after {} iterations the change is {:.2e}, and the "
        "tolerance {:g}",
        job.file.name, job.result.iterations, change, options.tolerance);
    if (!options.keep_unconverged)
      throw SolveError(cause + "; --keep-unconverged keeps the last iterate");
    job.runtime.warn(cause);
  }
  // The shares are gathered from all over a vector that soon outgrows a core's cache.
  const double per_miss = 50 * std::min(static_cast<double>(job.vertices) / 1e6, 1.0);
  job.note_end(matrix, job.result.iterations, {restarts ? 36U : 28U, per_miss, 160, true, false},
               [&](Graph& graph) { method.record_iteration(graph); });
  if (options.run.dry_run) return job.result;
  const Matrix<double>& ranks = method.ranks();
  list_top(job, ranks);
  job.save("pagerank", ranks);
  return std::move(job.result);
}

GraphResult find_ranks(Runtime& runtime, const Inputs& inputs, const GraphOptions& options) {
  check_options(options);
  const Personalization restarts(runtime, options);
  GraphJob job(runtime, inputs, options,
               {.values = EntryValues::weights,
                .uses_devices = true,
                .room_per_vertex = restarts.is_given() ? 32U : 24U,
                .listed_vertices = static_cast<std::uint64_t>(options.top),
                .heap_bytes = restarts.heap_bytes()});
  const SparseFile::Direction direction = job.direction(SparseFile::Direction::transposed);
  if (options.run.dry_run || !job.file.has_values()) {
    const auto [matrix, degrees] = job.load(direction);
    return rank_vertices(job, matrix, degrees, restarts);
  }
  std::optional entries = job.sort(direction);
  const Matrix<Vertex> degrees = job.count_degrees(*entries);
  const std::optional<Matrix<double>> weights = sum_weights(job, *entries);
  const SparseMatrix matrix = job.build(*entries, weights.has_value());
  entries.reset();
  return weights ? rank_vertices(job, matrix, *weights, restarts)
                 : rank_vertices(job, matrix, degrees, restarts);
}

}  // namespace
}  // namespace sparse

GraphResult pagerank(Runtime& runtime, const Inputs& inputs, const GraphOptions& options) {
  // How soon the ranks converge cannot be known ahead.
  constexpr Index usual_iterations = 50;
  return run_where_faster(
      runtime, options,
      [&](Runtime& on, const GraphOptions& with) { return sparse::find_ranks(on, inputs, with); },
      static_cast<double>(std::min(usual_iterations, options.max_iterations)));
}

}  // namespace outcore
