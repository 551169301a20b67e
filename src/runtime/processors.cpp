#include "runtime/processors.h"

#include "runtime/engine.h"

namespace outcore {
namespace {

/// What a dry run leaves out of a sparse workload's passes on GPUs: the matrix's first way there.
double seconds_to_upload(const SparseReport& sparse, const Budget& budget) {
  if (budget.devices.empty()) return 0;
  const Gpu& gpu = budget.machine.hardware.gpus.front();
  const auto bytes = static_cast<double>(std::min(sparse.matrix_bytes, budget.memory));
  return bytes / gpu.pin_rate + bytes / gpu.upload_rate;
}

double predict_workload(detail::Engine& engine, const Choosable& workload, const Budget& budget) {
  const auto predict = [&] {
    Runtime trial = engine.what_if(budget);
    const KeepProcessors keep(trial);
    const RunReport report = workload.predict(trial);
    engine.totals.plan_seconds += detail::Engine::of(trial)->totals.plan_seconds;
    if (!report.sparse) return report.planned.predicted_total();
    // Reading takes the same time either way.
    return workload.passes * report.planned.predicted_seconds +
           seconds_to_upload(*report.sparse, budget);
  };
  try {
    return predict();
  } catch (const BudgetError& error) {
    // Only if the budgets would do can it be the arena that left the plan no room.
    if (error.least_memory() > budget.memory || error.least_device_memory() > 0) throw;
  }
  engine.memories.vacate();
  return predict();
}

}  // namespace

KeepProcessors::KeepProcessors(const Runtime& runtime)
    : KeepProcessors(*detail::Engine::of(runtime)) {}

KeepProcessors::KeepProcessors(detail::Engine& engine) : engine_(engine) {
  ++engine_.auto_device.holds;
}

KeepProcessors::~KeepProcessors() { --engine_.auto_device.holds; }

void run_where_faster(Runtime& runtime, const Choosable& workload) {
  detail::Engine& engine = *detail::Engine::of(runtime);
  // Ranks would all have to begin again, and a checkpoint has pinned the tiles.
  const bool may_begin_again = engine.team->size() == 1 && !engine.checkpointer;
  for (;;) {
    detail::choose_processors(
        engine, [&](const Budget& budget) { return predict_workload(engine, workload, budget); });
    const KeepProcessors keep(engine);
    const std::uint64_t shortages = engine.memories.shortages();
    try {
      return workload.run();
    } catch (const BudgetError&) {
      if (!may_begin_again || engine.memories.shortages() == shortages) throw;
    }
  }
}

}  // namespace outcore
