#include "api/passes.h"

#include "plan/verifier.h"

namespace outcore::detail {
namespace {

Backends backends_of(Engine& engine) {
  Backends backends{engine.arena->data(), engine.scratch ? &*engine.scratch : nullptr, {}};
  for (const auto& device : engine.devices.all) backends.devices.push_back(device.get());
  return backends;
}

}  // namespace

Passes::Passes(Engine& engine, const Problem& problem, std::span<Array* const> arrays,
               Executor::Poll poll)
    : engine_(engine),
      problem_(problem),
      arrays_(arrays),
      settled_(problem.start.begin(), problem.start.end()),
      executor_(problem_, backends_of(engine), engine.stress, std::move(poll)) {}

Passes::~Passes() {
  const Executor::Tally& tally = executor_.tally();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - began_;
  Statistics& totals = engine_.totals;
  totals.stall_seconds +=
      elapsed.count() - tally.busy_seconds / computing_threads(problem_.machine);
  totals.traffic.to_device += tally.moved.to_device;
  totals.traffic.from_device += tally.moved.from_device;
  totals.traffic.between_devices += tally.moved.between_devices;
  totals.workers = problem_.machine[MemoryId::host].workers;
}

void Passes::run(const Watcher& watcher) {
  ++engine_.epoch;
  try {
    if (fixed_ != nullptr) return run_window(*fixed_, watcher);
    plan_and_run(watcher);
  } catch (...) {
    if (running_ != nullptr) settled_ = salvage(problem_, settled_, *running_, executor_.states());
    record_failure(problem_, arrays_, std::move(settled_));
    if (running_ != nullptr && watcher) watcher(*running_, executor_.timings());
    throw;
  }
  record_success(problem_, arrays_, settled_);
}

void Passes::plan_and_run(const Watcher& watcher) {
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

void Passes::run_window(const Window& window, const Watcher& watcher) {
  running_ = &window;
  executor_.run(window);
  running_ = nullptr;
  if (fixed_ == nullptr) settled_ = planner_->locations();
  if (watcher) watcher(window, executor_.timings());
}

void Passes::provide() {
  std::vector<std::uint64_t> high_water;
  for (const MemoryId memory : {MemoryId::disk, MemoryId::host}) {
    high_water.push_back(planner_->high_water(memory));
  }
  engine_.provide(high_water);
  executor_.set_scratch(backends_of(engine_).scratch);
}

std::vector<Location> start_of_a_later_pass(Problem problem) {
  std::vector<Location> start;
  std::uint64_t address = 0;
  for (std::uint32_t n = 0; n < problem.graph.blocks.size(); ++n) {
    const BlockId block{n};
    if (!problem.blocks.array_of(block).is_swept()) continue;
    start.push_back({block, MemoryId::disk, address});
    address += problem.blocks[block].bytes;
  }
  problem.is_loop = true;
  for (int pass = 0; pass < 2; ++pass) {
    problem.start = start;
    StepPlanner planner(problem);
    while (planner.next_window() != nullptr) {
    }
    start = planner.locations();
  }
  return start;
}

}  // namespace outcore::detail
