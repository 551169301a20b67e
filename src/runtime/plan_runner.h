#pragma once

#include <optional>
#include <vector>

#include "checkpoint/snapshot.h"
#include "runtime/engine.h"
#include "support/duration.h"

namespace outcore::detail {

/// Runs a verified plan once or many times, on the same threads. A later pass is planned and
/// verified from where the last one left the blocks, until one leaves them as it found them.
class PlanRunner {
 public:
  /// `arrays` are those of `problem.blocks`. The engine has provided for the first pass. With
  /// `is_shared`, the other ranks run theirs, and each pass ends on all of them together.
  PlanRunner(Engine& engine, const Problem& problem, std::span<ArrayState* const> arrays,
             Executor::Poll poll, bool is_shared = false);
  ~PlanRunner();
  PlanRunner(const PlanRunner&) = delete;
  PlanRunner& operator=(const PlanRunner&) = delete;

  /// One more pass. The arrays then know where their blocks are, whether it throws or not. A pass
  /// that the engine's checkpointer has begun needs its `lineage`.
  void run(const Watcher& watcher = {}, const Lineage* lineage = nullptr);

 private:
  Backends backends();
  void plan_and_run(const Watcher& watcher);
  void run_window(const Window& window, const Watcher& watcher);
  void provide();
  bool wants_checkpoint() const;
  /// With the other ranks, in a pause or at the end of the pass. If any has paused, all write a
  /// checkpoint.
  void meet();

  Engine& engine_;
  Problem problem_;
  std::span<ArrayState* const> arrays_;
  Team alone_;
  Team& team_;
  std::vector<Location> start_;
  std::vector<Location> settled_;  ///< After the last window that ended.
  std::optional<StepPlanner> planner_;
  const Window* running_ = nullptr;
  const Window* fixed_ = nullptr;  ///< All of a pass that can run again as it is.
  const Lineage* lineage_ = nullptr;
  std::optional<Snapshots> snapshots_;  ///< If this pass can have checkpoints.
  double weight_at_checkpoint_ = -1;
  Executor executor_;
  Stopwatch watch_;
};

}  // namespace outcore::detail
