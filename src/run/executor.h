#pragma once

#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "outcore/runtime.h"
#include "plan/dispatcher.h"
#include "run/courier.h"
#include "run/step_runner.h"

namespace outcore {

/// Switches that make faults show: of the plan, of a kernel, or in the handling of failures.
struct Stress {
  std::optional<std::uint64_t> shuffle_seed = {};
  bool poison = false;
  bool check_reads = false;
  /// Is called before each step, on its thread, and may throw in its place.
  std::function<void(const Step&)> before_step = {};
};

/// Runs the windows of one plan on threads of its own, which live as long as it does.
class Executor final : private Workers {
 public:
  struct Tally {
    double weight = 0;        ///< Of the finished steps.
    std::size_t phase = 0;    ///< Of the last task to finish.
    double busy_seconds = 0;  ///< Summed over the threads that do the computing.
    Traffic moved;
  };
  /// Called on the thread that calls `run`, about ten times a second. Throwing cancels the run.
  using Poll = std::function<void(const Tally&)>;
  /// Both are called on that thread too. Once `is_wanted` holds, no step starts until those that
  /// are running have ended and `meanwhile` has returned.
  struct Pause {
    std::function<bool()> is_wanted;
    std::function<void()> meanwhile;
  };

  Executor(const Problem& problem, Backends backends, Stress stress, Poll poll);
  ~Executor();
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  /// After the first failure no step starts; those under way end, and the failure is thrown.
  /// Its caller's thread carries the messages.
  void run(const Window& window, const Pause& pause = {});
  /// In a pause, from any thread: lets the steps before this one go on, all but messages.
  void admit_before(std::uint32_t step);
  /// In a pause: takes note of the messages that have ended, and returns `Courier::balance`.
  std::uint64_t collect_messages();

  /// Between calls of `run`.
  void set_scratch(Store* scratch) { backends_.scratch = scratch; }

  /// Valid between calls of `run`.
  const Tally& tally() const { return tally_; }
  const std::vector<StepState>& states() const { return dispatcher_.states(); }
  /// Of the last window. A step that did not finish has no length.
  const std::vector<Timing>& timings() const { return timings_; }

 private:
  using Lock = std::unique_lock<std::mutex>;
  using Clock = std::chrono::steady_clock;

  /// A `parallel_for` under way. It lives on its caller's stack.
  struct Loop {
    const void* body;
    void (*call)(const void*, Index);
    Index count;
    Index next = 0;
    int helpers = 0;
    std::exception_ptr failure = {};
  };

  void start_threads();
  void stop_threads();
  /// Without the lock. What it throws becomes the run's failure.
  template <class Work>
  void attempt(Lock& lock, const Work& work);
  void exchange(Lock& lock);
  void finish_messages(std::span<const std::uint32_t> steps);
  Clock::time_point next_wakeup() const;
  void serve(LaneId lane, StepRunner runner, bool computing);
  void run_step(Lock& lock, LaneId lane, StepRunner& runner);
  void record(const Step& step);
  void share(Index count, const void* body, void (*call)(const void*, Index)) override;
  void work_on(Lock& lock, Loop& loop);
  void wake_lanes();
  double elapsed() const;

  const Problem& problem_;
  Backends backends_;
  Stress stress_;
  std::mutex checking_;
  Poll poll_;
  Clock::time_point began_ = Clock::now();
  Clock::time_point next_poll_ = began_;
  Clock::time_point last_news_ = began_;  ///< When a message was last posted, or ended.
  std::optional<Courier> courier_;

  std::mutex mutex_;  ///< Guards all that follows.
  Dispatcher dispatcher_;
  const Window* window_ = nullptr;
  std::vector<Loop*> loops_;  ///< Those with iterations left.
  int running_ = 0;
  bool paused_ = false;
  std::uint32_t fence_ = 0;  ///< In a pause.
  bool closing_ = false;
  std::exception_ptr failure_;
  Tally tally_;
  std::vector<Timing> timings_;
  std::vector<std::condition_variable> lane_changed_;
  std::condition_variable loop_changed_;
  std::condition_variable window_ended_;
  std::vector<std::thread> threads_;
};

}  // namespace outcore
