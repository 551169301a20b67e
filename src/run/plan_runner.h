#pragma once

#include <vector>

#include "run/executor.h"

namespace outcore {

/// A window that is kept, and where the blocks are after it.
struct Stage {
  Window window;
  std::vector<Location> end;
};

/// Takes a verified plan through one run, which ends on all ranks together.
class PlanRunner {
 public:
  /// The arguments are the executor's.
  PlanRunner(const Problem& problem, const Backends& backends, ThreadPool& pool,
             const Stress& stress, bool is_brief)
      : problem_(problem),
        backends_(backends),
        settled_(problem.start),
        executor_(problem, backends, pool, stress, is_brief) {}

  /// `stages` are all of the plan's. If there are none, each window is planned while the one before
  /// it runs. Returns where the blocks are.
  std::span<const Location> run(std::span<const Stage> stages);
  /// Where the blocks are after `run` has thrown, as far as `salvage` can tell.
  std::vector<Location> salvage_blocks() const;
  const Tally& tally() const { return executor_.tally(); }

 private:
  void plan_and_run();
  void run_stage(const Stage& stage, std::function<void()> meanwhile);

  const Problem& problem_;
  const Backends& backends_;
  Stage planned_;
  std::vector<Location> before_planned_;  ///< Keeps what `settled_` refers to.
  std::span<const Location> settled_;     ///< After the last window that ended.
  const Window* running_ = nullptr;
  Executor executor_;
};

}  // namespace outcore
