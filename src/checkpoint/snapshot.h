/// What a run that is paused at any point would need to go on.
#pragma once

#include "checkpoint/lineage.h"
#include "plan/salvage.h"

namespace outcore {

struct Snapshot {
  struct Content {
    Version version;
    Location at;
    std::uint32_t overwritten_by = UINT32_MAX;  ///< The first such step of the window.
  };

  std::vector<Content> contents;  ///< Each version once.
  std::vector<Version> marks;     ///< Of the finished tasks.
  std::vector<Version> awaited;   ///< By restores that have not run.
};

/// Follows one pass, window by window.
class Snapshots {
 public:
  /// `lineage.start` covers all of `problem.blocks`.
  Snapshots(const Problem& problem, const Lineage& lineage)
      : problem_(problem), lineage_(lineage), held_(lineage.start), done_(problem.graph.size()) {}

  void note_finished(const Window& window);
  /// No step of `window` is running, and after all of it the blocks would be at `end`.
  Snapshot take(const Window& window, std::span<const StepState> states,
                std::span<const Location> end) const;

 private:
  const Problem& problem_;
  const Lineage& lineage_;
  std::vector<Version> held_;  ///< Per block, before the present window.
  std::vector<bool> done_;     ///< Per task.
};

}  // namespace outcore
