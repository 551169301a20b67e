#include "workloads/sparse/graphs/weights.h"

#include <fmt/core.h>

#include <cmath>

#include "outcore/error.h"

namespace outcore::sparse {

std::optional<Matrix<double>> sum_weights(const GraphJob& job, const SortedEntries& entries) {
  Matrix<double> totals = job.per_vertex<double>();
  double least = HUGE_VAL;
  double largest = 0;
  std::pair<Index, Index> least_edge;
  // On one thread, so that the order of each sum is that of the entries.
  job.tally(entries, totals, [&](const Entries& edges, double* sums) {
    for (Index n = 0; n < edges.count; ++n) {
      const double weight = edges.values[n];
      sums[edges.cols[n]] += weight;
      largest = std::max(largest, weight);
      if (weight < least)
        std::tie(least, least_edge) = std::pair(weight, std::pair(edges.cols[n], edges.rows[n]));
    }
  });
  if (least >= largest && least > 0) return std::nullopt;
  job.run("counting", [&](Graph& graph) {
    job.with_ids(graph, totals, [&](const VertexNames& names, std::span<const double> sums) {
      const auto is_extreme = [](double sum) { return sum != 0 && !std::isnormal(sum); };
      const auto extreme = std::ranges::find_if(sums, is_extreme);
      if (least >= 0 && extreme == sums.end()) return;
      const std::string fault =
          least < 0 ? fmt::format(
                          "the edge from {} to {} has the weight {}, but PageRank takes none that "
                          "is negative",
                          names.shown(least_edge.first), names.shown(least_edge.second), least)
                    : fmt::format(
                          "the weights that leave vertex {} add up to {}, which is beyond double "
                          "precision",
                          names.shown(extreme - sums.begin()), *extreme);
      throw Error(ErrorKind::bad_input,
                  fmt::format("{}: {}; --unweighted ignores the weights", job.file.name, fault));
    });
  });
  return totals;
}

}  // namespace outcore::sparse
