#pragma once

#include "outcore/graph.h"
#include "runtime/sparse_file.h"
#include "runtime/tasks.h"

namespace outcore::sparse {

/// The costs of the pass over a matrix that `record` adds, once it has settled. With `passes`, the
/// time is that of reading `file` and making that many. Without, this is a dry run.
inline Statistics predict(Runtime& runtime, const SparseFile& file, std::optional<Index> passes,
                          const std::function<void(Graph&)>& record) {
  Graph graph(runtime);
  record(graph);
  Plan plan = graph.plan();
  Statistics planned = passes ? statistics_of_repeat(plan) : rehearse_repeat(plan);
  planned.estimated = true;
  if (!passes) return planned;
  planned.predicted_seconds = planned.predicted_total() * static_cast<double>(*passes);
  planned.predicted_setup_seconds = file.reading_seconds();
  return planned;
}

}  // namespace outcore::sparse
