#include "workloads/sparse/graphs/all_pairs.h"

#include <fmt/core.h>

#include "outcore/error.h"
#include "runtime/tasks.h"
#include "support/scalars.h"
#include "workloads/common/tiles.h"
#include "workloads/sparse/graphs/frontier.h"
#include "workloads/sparse/graphs/lengths.h"

namespace outcore::sparse {
namespace {

struct PathCounts {
  std::uint64_t reachable;
  double longest;
};

/// A task searches from so many vertices, and writes their rows of the result.
Index sources_at_once(Index vertices) {
  constexpr Index most_tasks = 2048;
  constexpr Index usual_elements = Index{1} << 17;
  const Index rows = std::max(usual_elements / std::max<Index>(vertices, 1),
                              (vertices + most_tasks - 1) / most_tasks);
  return std::clamp<Index>(rows, 1, std::max<Index>(vertices, 1));
}

template <class Label>
void search_from(Vertex source, const EdgesFor<Label>& edges, Label* labels,
                 std::span<std::byte> memory) {
  std::fill_n(labels, edges.rows, unreached<Label>);
  labels[source] = 0;
  Frontier<Label> frontier(labels, memory);
  frontier.push(source);
  frontier.begin();
  while (const std::optional<Vertex> vertex = frontier.pop())
    relax_row(edges, *vertex, labels[*vertex], labels,
              [&](Vertex other, Label) { frontier.push(other); });
}

template <class T, class Label>
void put_row(std::span<const Label> labels, std::byte* row, PathCounts& counts) {
  T* to = reinterpret_cast<T*>(row);
  Index reached = 0;
  T longest = 0;
  for (const Label label : labels) {
    const T distance = *to++ = as_distance<T>(label);
    reached += label != unreached<Label> ? 1 : 0;
    longest = label != unreached<Label> && distance > longest ? distance : longest;
  }
  counts = {counts.reachable + reached - 1, std::max<double>(counts.longest, longest)};
}

template <class Label>
void record_searches(Runtime& runtime, Graph& graph, const SparseMatrix& matrix,
                     const Array& distances, Block<PathCounts> total) {
  // As the bytes that the nominal core moves in a second.
  constexpr double nominal_memory_rate = 2e10;
  const Index vertices = matrix.blocking.size.rows;
  const Index each = sources_at_once(vertices);
  const Index tasks = (vertices + each - 1) / each;
  const auto counts = workload::temporary<PathCounts>(runtime, graph, {tasks + 1, 1}, {1, 1});
  const auto put =
      distances.scalar() == Scalar::float32 ? put_row<float, Label> : put_row<double, Label>;
  const Index row_bytes = vertices * static_cast<Index>(bytes_of(distances.scalar()));
  const double seconds =
      AllPairs::nominal_seconds(static_cast<double>(vertices), static_cast<double>(matrix.entries),
                                std::is_same_v<Label, double>);
  for (Index n = 0; n < tasks; ++n) {
    graph
        .task("search", write(distances.block(n)), write(counts(n, 0)), read(matrix.blocks(0, 0)),
              scratch<Label>(vertices), scratch<std::byte>(Frontier<Label>::bytes_for(vertices)))
        .touches(seconds * nominal_memory_rate / static_cast<double>(tasks))
        .cpu([&runtime, &matrix, put, row_bytes, first = n * each](
                 View<std::byte> rows, View<PathCounts> found, View<const std::byte> block,
                 std::span<Label> labels, std::span<std::byte> memory) {
          *found.data = {};
          for (Index row = 0; row < rows.rows; ++row) {
            runtime.check_stop();
            search_from(static_cast<Vertex>(first + row), {matrix.pieces[0], block.data},
                        labels.data(), memory);
            put(labels, rows.data + row * row_bytes, *found.data);
          }
        });
    graph.task("total", update(total), read(counts(n, 0)))
        .cpu([](View<PathCounts> all, View<const PathCounts> part) {
          *all.data = {all.data->reachable + part.data->reachable,
                       std::max(all.data->longest, part.data->longest)};
        });
  }
}

}  // namespace

double AllPairs::nominal_seconds(double vertices, double entries, bool has_lengths) {
  return 1e-9 * vertices * (has_lengths ? 45 * vertices + 2 * entries : 5 * vertices + entries);
}

AllPairs::AllPairs(Runtime& runtime, const Inputs& inputs, const ApspOptions& options)
    : runtime_(runtime),
      inputs_(inputs),
      options_(options),
      as_graph_{.undirected = options.undirected,
                .run = {.dry_run = options.run.dry_run},
                .input = options.input,
                .zero_edges = options.zero_edges,
                .no_zero_edges = options.no_zero_edges},
      job_(runtime, inputs, as_graph_, {.values = EntryValues::lengths, .checks_later = true}) {
  const SparseFile::Outline outline = job_.file.outline();
  const std::uint64_t entries = job_.most_entries(job_.direction());
  if (entries > most_entries) {
    throw Error(ErrorKind::bad_input,
                fmt::format("{}: it has up to {} entries, and --method dijkstra takes at most {}",
                            job_.file.name, entries, most_entries));
  }
  const SparseMatrix largest =
      imagine_matrix(runtime, blocking_of(outline.size.rows, job_.file.has_values()), entries);
  ApspResult unused;
  job_.check_budget([&](Graph& graph) { record(graph, largest, unused); });
}

Blocking AllPairs::blocking_of(Index vertices, bool has_lengths) const {
  Blocking blocking = job_.blocking_of({vertices, vertices}, has_lengths);
  blocking.tile.rows = std::max<Index>(vertices, 1);
  blocking.piece_entries = most_entries;
  return blocking;
}

Scalar AllPairs::scalar() const {
  return with_precision(Scalar::float64,
                        options_.run.precision.value_or(precision_of(job_.file.scalar())));
}

void AllPairs::record(Graph& graph, const SparseMatrix& matrix, ApspResult& result) const {
  const Index vertices = matrix.blocking.size.rows;
  const Array distances = runtime_.array(
      scalar(),
      Cuts({vertices, vertices}, {sources_at_once(vertices), std::max<Index>(vertices, 1)}));
  graph.discard(distances);
  const auto total = workload::temporary<PathCounts>(runtime_, graph, {1, 1}, {1, 1});
  const auto typed =
      matrix.blocking.value_bytes > 0 ? record_searches<double> : record_searches<Level>;
  typed(runtime_, graph, matrix, distances, total(0, 0));
  if (options_.output) graph.save(distances, *options_.output);
  graph.task("fetch", read(total(0, 0))).for_host().cpu([&result](View<const PathCounts> all) {
    result.reachable_pairs = all.data->reachable;
    result.longest_distance = all.data->longest;
  });
}

std::optional<ApspResult> AllPairs::run(bool insists) {
  const bool is_dry = options_.run.dry_run;
  bool has_lengths = job_.file.has_values();
  std::optional<SparseMatrix> matrix;
  refuse_zeros_in_doubt(job_, inputs_);
  if (is_dry) {
    matrix = imagine_matrix(runtime_, blocking_of(job_.file.outline().size.rows, has_lengths),
                            job_.most_entries(job_.direction()));
  } else {
    const SortedEntries entries = job_.sort(job_.direction());
    if (has_lengths) {
      const LengthSurvey lengths = survey_lengths(job_, entries, precision_of(scalar()));
      if (lengths.least < 0 && insists) refuse_negative_length(job_, lengths);
      if (lengths.least < 0) return std::nullopt;
      has_lengths = !lengths.are_all_one;
    } else {
      job_.count_degrees(entries);
    }
    matrix = job_.build(entries, blocking_of(job_.vertices, has_lengths));
  }
  const Index vertices = matrix->blocking.size.rows;
  ApspResult result{.run = job_.result.run, .edges = job_.result.edges};
  Graph graph(runtime_);
  job_.prepare(graph, "searching");
  record(graph, *matrix, result);
  Plan plan = graph.plan();
  is_dry ? plan.rehearse() : plan.run();
  result.run.scalar = scalar();
  result.run.size = {vertices, vertices};
  result.run.tile = {sources_at_once(vertices), vertices};
  result.run.planned = plan.statistics();
  result.run.planned.estimated = true;
  result.run.planned.predicted_setup_seconds += job_.reading_seconds();
  result.method = ApspMethod::dijkstra;
  return result;
}

}  // namespace outcore::sparse
