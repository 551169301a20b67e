#include "workloads/dense/steps.h"

#include "runtime/tasks.h"
#include "workloads/dense/host_blas.h"

namespace outcore::dense {

void Steps::run(std::string_view phase, const std::function<void(Graph&)>& record) const {
  std::optional<Graph> own;
  Graph& graph = rehearsal_ != nullptr ? *rehearsal_ : own.emplace(runtime_);
  graph.reserve_per_worker(blas_memory(tile_));
  graph.phase(phase);
  record(graph);
  if (!own) return;
  graph.reserve(reserved_);
  if (is_pinned_) keep_to_one_kind_of_processor(graph);
  Plan plan = graph.plan();
  run_with_blas(plan, tile_, runtime_.budget());
}

}  // namespace outcore::dense
