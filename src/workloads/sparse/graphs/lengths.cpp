#include "workloads/sparse/graphs/lengths.h"

#include <fmt/core.h>

#include <cfloat>
#include <cmath>

#include "outcore/error.h"
#include "workloads/common/inputs.h"

namespace outcore::sparse {
namespace {

std::string describe_edge(const GraphJob& job, std::pair<Index, Index> edge) {
  std::string text;
  job.look_at_ids([&](const VertexNames& names) {
    text = fmt::format("{}: the edge from {} to {}", job.file.name, names.shown(edge.first),
                       names.shown(edge.second));
  });
  return text;
}

}  // namespace

LengthSurvey survey_lengths(GraphJob& job, const SortedEntries& entries, Precision precision) {
  LengthSurvey survey{job.per_vertex<Vertex>()};
  const double longest = (precision == Precision::float32 ? FLT_MAX : DBL_MAX) /
                         static_cast<double>(2 * job.vertices + 2);
  std::optional<std::pair<Index, Index>> too_long;
  std::uint64_t count = 0;
  std::uint64_t loops = 0;
  job.tally(entries, survey.degrees, [&](const Entries& edges, Vertex* degrees) {
    for (Index n = 0; n < edges.count; ++n) {
      const double length = edges.values[n];
      const std::pair<Index, Index> edge(edges.rows[n], edges.cols[n]);
      survey.are_all_one = survey.are_all_one && length == 1;
      if (length == HUGE_VAL) continue;
      ++degrees[edge.first];
      ++count;
      loops += edge.first == edge.second ? 1 : 0;
      if (length < survey.least)
        std::tie(survey.least, survey.least_edge) = std::pair(length, edge);
      if (length > longest && !too_long) too_long = edge;
    }
  });
  job.result.edges = job.file.reading.undirected ? (count + loops) / 2 : count;
  if (too_long) workload::refuse_long_edge(describe_edge(job, *too_long));
  return survey;
}

void refuse_negative_length(const GraphJob& job, const LengthSurvey& lengths) {
  throw Error(ErrorKind::bad_input,
              fmt::format("{} has the length {}, but Dijkstra's algorithm takes none that is "
                          "negative; apsp with --method floyd-warshall takes such lengths, and "
                          "--unweighted ignores them",
                          describe_edge(job, lengths.least_edge), lengths.least));
}

void refuse_zeros_in_doubt(const GraphJob& job, const Inputs& inputs) {
  const GraphOptions& options = job.options;
  workload::require_one_meaning_of_zeros(options.zero_edges, options.no_zero_edges);
  if (!job.file.header().traits.is_dense || !job.file.has_values() || options.zero_edges ||
      options.no_zero_edges || options.run.dry_run)
    return;
  // This lists all elements but the infinite ones.
  const SparseFile file(
      job.runtime, inputs,
      {SparseRole::graph, EntryValues::lengths, options.input, SourceRequest::Zeros::edges});
  std::uint64_t finite = 0;
  bool has_zeros = false;
  const auto count = [&](std::span<std::byte> memory) {
    EntrySource::Reading reading = file.reading_in(memory);
    reading.sink = [&](int /*thread*/, const Entries& entries) {
      for (Index n = 0; n < entries.count; ++n) {
        if (entries.rows[n] == entries.cols[n]) continue;
        finite += entries.values[n] != HUGE_VAL ? 1 : 0;
        has_zeros = has_zeros || entries.values[n] == 0;
      }
    };
    file.source->read(reading);
  };
  job.run("checking", [&](Graph& graph) {
    graph.reserve(file.header().heap_bytes);
    graph.task("zeros", scratch<std::byte>(SparseFile::reading_bytes)).for_host().cpu(count);
  });
  const auto side = static_cast<std::uint64_t>(file.header().size.rows);
  const bool lists_half = file.header().symmetry != MarketHeader::Symmetry::general;
  if (has_zeros && finite * (lists_half ? 2 : 1) < side * (side - 1))
    workload::refuse_zeros_beside_infinities(file.name);
}

}  // namespace outcore::sparse
