#pragma once

#include "checkpoint/checkpointer.h"
#include "run/observer.h"

namespace outcore::detail {

/// Watches one pass for a checkpointer: it restores and logs blocks, and pauses the ranks when a
/// checkpoint is due.
class CheckpointObserver final : public Observer {
 public:
  /// The checkpointer has begun the pass. `lineage.start` covers all of the problem's blocks.
  CheckpointObserver(Checkpointer& checkpointer, Team& team, Lineage lineage,
                     Checkpointer::Holdings holdings)
      : checkpointer_(checkpointer),
        team_(team),
        lineage_(std::move(lineage)),
        holdings_(std::move(holdings)) {}

  void note_start(const Problem& problem) override;
  void note_task(TaskId task, std::span<const Buffer> buffers) override;
  void note_window(const Window& window, std::span<const Timing> timings) override;
  bool may_pause() const override { return checkpointer_.can_write(); }
  bool wants_pause(const Tally& tally) const noexcept override;
  void use_pause(const Pause& pause) override;
  void note_end(const Pause& pause) override;

 private:
  /// Each rank comes here in a pause or at the end of its pass. If any has paused, all write a
  /// checkpoint.
  void agree_on_checkpoint(const Pause& pause, bool has_ended);

  Checkpointer& checkpointer_;
  Team& team_;
  Lineage lineage_;
  Checkpointer::Holdings holdings_;
  const Problem* problem_ = nullptr;
  std::optional<Snapshots> snapshots_;  ///< If this pass can have checkpoints.
  double weight_at_checkpoint_ = -1;
};

}  // namespace outcore::detail
