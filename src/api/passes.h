#pragma once

#include <optional>
#include <vector>

#include "api/engine.h"

namespace outcore::detail {

/// Runs a verified plan once or many times, on the same threads. A later pass is planned and
/// verified from where the last one left the blocks, until one leaves them as it found them.
class Passes {
 public:
  /// `arrays` are those of `problem.blocks`. The engine has provided for the first pass.
  Passes(Engine& engine, const Problem& problem, std::span<Array* const> arrays,
         Executor::Poll poll);
  ~Passes();
  Passes(const Passes&) = delete;
  Passes& operator=(const Passes&) = delete;

  /// One more pass. The arrays then know where their blocks are, whether it throws or not.
  void run(const Watcher& watcher = {});

 private:
  void plan_and_run(const Watcher& watcher);
  void run_window(const Window& window, const Watcher& watcher);
  void provide();

  Engine& engine_;
  Problem problem_;
  std::span<Array* const> arrays_;
  std::vector<Location> start_;
  std::vector<Location> settled_;  ///< After the last window that ended.
  std::optional<StepPlanner> planner_;
  const Window* running_ = nullptr;
  const Window* fixed_ = nullptr;  ///< All of a pass that can run again as it is.
  Executor executor_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
};

/// Where the blocks would be after a few passes that began with the swept ones on the disk.
std::vector<Location> start_of_a_later_pass(Problem problem);

}  // namespace outcore::detail
