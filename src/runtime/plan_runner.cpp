#include "runtime/plan_runner.h"

#include "plan/verifier.h"
#include "runtime/checkpointer.h"

namespace outcore::detail {

PlanRunner::PlanRunner(Engine& engine, const Problem& problem, std::span<ArrayState* const> arrays,
                       Executor::Poll poll, bool is_shared)
    : engine_(engine),
      problem_(problem),
      arrays_(arrays),
      team_(is_shared ? *engine.team : alone_),
      settled_(problem.start.begin(), problem.start.end()),
      executor_(problem_, backends(), engine.stress, std::move(poll)) {}

Backends PlanRunner::backends() {
  Backends backends{engine_.arena->data(), engine_.scratch ? &*engine_.scratch : nullptr, {}};
  for (const auto& device : engine_.devices.all) backends.devices.push_back(device.get());
  if (team_.size() > 1) backends.team = &team_;
  if (!engine_.checkpointer) return backends;
  backends.witness = [this](TaskId task, std::span<const Buffer> buffers) {
    engine_.checkpointer->witness(problem_, *lineage_, task, buffers);
  };
  return backends;
}

PlanRunner::~PlanRunner() {
  const Executor::Tally& tally = executor_.tally();
  Statistics& totals = engine_.totals;
  totals.stall_seconds +=
      watch_.seconds() - tally.busy_seconds / computing_threads(problem_.machine);
  totals.traffic += tally.moved;
  totals.workers = problem_.machine[MemoryId::host].workers;
}

void PlanRunner::run(const Watcher& watcher, const Lineage* lineage) {
  ++engine_.epoch;
  lineage_ = lineage;
  snapshots_.reset();
  if (lineage != nullptr && engine_.checkpointer->can_write())
    snapshots_.emplace(problem_, *lineage);
  try {
    const bool is_fixed = fixed_ != nullptr;
    is_fixed ? run_window(*fixed_, watcher) : plan_and_run(watcher);
    meet();
    if (is_fixed) return;
  } catch (...) {
    if (running_ != nullptr) settled_ = salvage(problem_, settled_, *running_, executor_.states());
    record_failure(problem_, arrays_, std::move(settled_));
    if (running_ != nullptr && watcher) watcher(*running_, executor_.timings());
    throw;
  }
  record_success(problem_, arrays_, settled_);
}

void PlanRunner::plan_and_run(const Watcher& watcher) {
  problem_.start = start_ = settled_;
  std::optional<Verifier> verifier;
  problem_.is_loop = planner_.has_value();
  if (planner_) verifier.emplace(problem_.graph, problem_.blocks, problem_.machine, start_);
  planner_.emplace(problem_);
  for (bool first = true; const Window* window = planner_->next_window(); first = false) {
    if (verifier) {
      verifier->check(*window);
      provide();
    }
    run_window(*window, watcher);
    if (!planner_->finished()) continue;
    if (first && settled_ == start_) fixed_ = window;
    break;
  }
  settled_ = planner_->locations();
  if (verifier) verifier->finish(settled_);
}

void PlanRunner::run_window(const Window& window, const Watcher& watcher) {
  running_ = &window;
  Executor::Pause pause;
  if (snapshots_) pause = {[this] { return wants_checkpoint(); }, [this] { meet(); }};
  executor_.run(window, pause);
  running_ = nullptr;
  if (snapshots_) snapshots_->note_finished(window);
  if (fixed_ == nullptr) settled_ = planner_->locations();
  if (watcher) watcher(window, executor_.timings());
}

void PlanRunner::provide() {
  std::vector<std::uint64_t> high_water;
  for (const MemoryId memory : {MemoryId::disk, MemoryId::host}) {
    high_water.push_back(planner_->high_water(memory));
  }
  engine_.provide(high_water);
  executor_.set_scratch(backends().scratch);
}

bool PlanRunner::wants_checkpoint() const {
  const std::uint64_t held = engine_.touched_bytes() + engine_.totals.scratch_bytes;
  return team_.is_called() || engine_.is_told_to_stop() ||
         (executor_.tally().weight != weight_at_checkpoint_ && engine_.checkpointer->is_due(held));
}

void PlanRunner::meet() {
  struct Vote {
    std::uint64_t balance;
    bool is_paused;
    bool stops;
  };
  const bool is_paused = running_ != nullptr;
  if (is_paused) team_.call_meeting();
  for (;;) {
    Vote all{};
    const Vote own{executor_.collect_messages(), is_paused, engine_.is_told_to_stop()};
    for (const Vote& vote : team_.gather_each(own)) {
      all = {all.balance + vote.balance, all.is_paused || vote.is_paused, all.stops || vote.stops};
    }
    if (!all.is_paused) return;
    if (all.balance != 0) continue;
    const std::vector<Location> end =
        is_paused && fixed_ == nullptr ? planner_->locations() : settled_;
    // Steps go on while it is written.
    weight_at_checkpoint_ = executor_.tally().weight;
    const Window nothing;
    engine_.checkpointer->write(
        problem_, snapshots_->take(is_paused ? *running_ : nothing, executor_.states(), end),
        [&](std::uint32_t step) {
          if (is_paused && !all.stops) executor_.admit_before(step);
        });
    if (all.stops) throw engine_.checkpointer->suspension();
    if (is_paused) return;
  }
}

}  // namespace outcore::detail
