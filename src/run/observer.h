/// The one interface through which checkpoints, traces and progress reports watch a run.
#pragma once

#include <functional>
#include <span>

#include "outcore/statistics.h"
#include "plan/salvage.h"

namespace outcore {

/// What the finished steps of a run add up to.
struct Tally {
  double weight = 0;        ///< See `weight_of`.
  std::size_t phase = 0;    ///< Of the last task to finish.
  double busy_seconds = 0;  ///< Summed over the threads that do the computing.
  Traffic moved;
};

/// A moment at which no step is running, though messages may be under way.
struct Pause {
  const Window& window;
  std::span<const StepState> states;
  std::span<const Location> end;  ///< Where the blocks will be once all of the window has run.
  const Tally& tally;
  /// Takes note of the messages that have ended, and returns `Courier::balance`.
  std::function<std::uint64_t()> collect_messages;
  /// Lets the steps before the given one go on, all but messages. Any thread may call it.
  std::function<void(std::uint32_t)> admit_before;
};

/// All calls but `note_task` come from the thread that runs the plan. One that throws fails the
/// run.
class Observer {
 public:
  virtual ~Observer() = default;

  /// The problem lasts until the run has ended.
  virtual void note_start(const Problem& /*problem*/) {}
  /// Comes at the start, and then about ten times a second.
  virtual void note_progress(const Tally& /*tally*/) {}
  /// Is shown a task's blocks on the host, on the task's thread, before its kernel runs. A restore
  /// has no kernel, and its block is filled here.
  virtual void note_task(TaskId /*task*/, std::span<const detail::Buffer> /*buffers*/) {}
  /// The window has ended or failed. A step that did not finish has no length.
  virtual void note_window(const Window& /*window*/, std::span<const Timing> /*timings*/) {}

  /// An observer that may pause the run is asked at least every 10 ms whether it wants to. No step
  /// then starts until those that are running have ended and `use_pause` has returned.
  virtual bool may_pause() const { return false; }
  virtual bool wants_pause(const Tally& /*tally*/) const noexcept { return false; }
  virtual void use_pause(const Pause& /*pause*/) {}
  /// All of this rank's steps have run, so the pause has an empty window.
  virtual void note_end(const Pause& /*pause*/) {}
};

/// Passes the tally to a function, which may throw to cancel the run.
class ProgressObserver final : public Observer {
 public:
  explicit ProgressObserver(std::function<void(const Tally&)> report)
      : report_(std::move(report)) {}
  void note_progress(const Tally& tally) override { report_(tally); }

 private:
  std::function<void(const Tally&)> report_;
};

}  // namespace outcore
