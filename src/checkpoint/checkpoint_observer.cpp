#include "checkpoint/checkpoint_observer.h"

namespace outcore::detail {

void CheckpointObserver::note_start(const Problem& problem) {
  problem_ = &problem;
  if (may_pause()) snapshots_.emplace(problem, lineage_);
}

void CheckpointObserver::note_task(TaskId task, std::span<const Buffer> buffers) {
  checkpointer_.restore_or_log(*problem_, lineage_, task, buffers);
}

void CheckpointObserver::note_window(const Window& window, std::span<const Timing> /*timings*/) {
  if (snapshots_) snapshots_->note_finished(window);
}

bool CheckpointObserver::wants_pause(const Tally& tally) const noexcept {
  return snapshots_ &&
         (team_.is_called() || checkpointer_.is_told_to_stop() ||
          (tally.weight != weight_at_checkpoint_ && checkpointer_.is_due(holdings_.bytes)));
}

void CheckpointObserver::use_pause(const Pause& pause) {
  team_.call_meeting();
  agree_on_checkpoint(pause, false);
}

void CheckpointObserver::note_end(const Pause& pause) {
  if (snapshots_) agree_on_checkpoint(pause, true);
}

void CheckpointObserver::agree_on_checkpoint(const Pause& pause, bool has_ended) {
  struct Vote {
    std::uint64_t balance;
    bool is_paused;
    bool stops;
  };
  for (;;) {
    Vote all{};
    const Vote own{pause.collect_messages(), !has_ended, checkpointer_.is_told_to_stop()};
    for (const Vote& vote : team_.gather_each(own)) {
      all = {all.balance + vote.balance, all.is_paused || vote.is_paused, all.stops || vote.stops};
    }
    if (!all.is_paused) return;
    if (all.balance != 0) continue;
    weight_at_checkpoint_ = pause.tally.weight;
    // Steps go on while it is written.
    checkpointer_.write(*problem_, snapshots_->take(pause.window, pause.states, pause.end),
                        holdings_, [&](std::uint32_t step) {
                          if (!has_ended && !all.stops) pause.admit_before(step);
                        });
    if (all.stops) throw checkpointer_.suspension();
    if (!has_ended) return;
  }
}

}  // namespace outcore::detail
