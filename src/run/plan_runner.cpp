#include "run/plan_runner.h"

namespace outcore {

std::span<const Location> PlanRunner::run(std::span<const Stage> stages) {
  for (Observer* observer : backends_.observers) observer->note_start(problem_);
  if (stages.empty()) plan_and_run();
  for (const Stage& stage : stages) run_stage(stage, nullptr);
  const Window no_steps;
  const Pause end = executor_.pause_in(no_steps, settled_);
  for (Observer* observer : backends_.observers) observer->note_end(end);
  if (backends_.team != nullptr) backends_.team->gather();
  return settled_;
}

void PlanRunner::plan_and_run() {
  StepPlanner planner(problem_);
  for (const Window* next = planner.next_window(); next != nullptr;) {
    // The planner builds each window in the same place, so the one that runs is a copy.
    planned_.window = *next;
    before_planned_ = std::exchange(planned_.end, planner.locations());
    run_stage(planned_, [&] { next = planner.finished() ? nullptr : planner.next_window(); });
  }
  settled_ = planned_.end = planner.locations();
}

void PlanRunner::run_stage(const Stage& stage, std::function<void()> meanwhile) {
  const auto tell_observers = [&] {
    for (Observer* observer : backends_.observers)
      observer->note_window(stage.window, executor_.timings());
  };
  executor_.load(stage.window, stage.end);
  running_ = &stage.window;
  try {
    executor_.run(std::move(meanwhile));
  } catch (...) {
    tell_observers();
    throw;
  }
  running_ = nullptr;
  settled_ = stage.end;
  tell_observers();
}

std::vector<Location> PlanRunner::salvage_blocks() const {
  if (running_ == nullptr) return {settled_.begin(), settled_.end()};
  return salvage(problem_, settled_, *running_, executor_.states());
}

}  // namespace outcore
