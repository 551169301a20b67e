#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <optional>
#include <vector>

#include "plan/dispatcher.h"
#include "run/courier.h"
#include "run/step_runner.h"
#include "run/thread_pool.h"

namespace outcore {

/// Switches that make faults show: of the plan, of a kernel, or in the handling of failures.
struct Stress {
  std::optional<std::uint64_t> shuffle_seed = {};
  bool poison = false;
  bool check_reads = false;
  /// Is called before each step, on its thread, and may throw in its place.
  std::function<void(const Step&)> before_step = {};
};

/// Runs the windows of one plan on the threads of a pool.
class Executor final : private Workers, private ThreadPool::Client {
 public:
  /// With `is_brief`, the plan is expected to end sooner than threads would start or wake. The
  /// calling thread then runs its steps alone, until that expectation has proved wrong.
  Executor(const Problem& problem, const Backends& backends, ThreadPool& pool, const Stress& stress,
           bool is_brief);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  /// Takes the next window, after which the blocks are at `end`.
  void load(const Window& window, std::span<const Location> end);
  /// Runs that window. The calling thread carries the messages, tells the observers, and calls
  /// `meanwhile` once. After the first failure no step starts; those under way end, and the
  /// failure is thrown.
  void run(std::function<void()> meanwhile);

  /// These are valid while no step runs. The last two are of the window that was loaded last.
  Pause pause_in(const Window& window, std::span<const Location> end);
  const Tally& tally() const { return tally_; }
  const std::vector<StepState>& states() const { return dispatcher_.states(); }
  const std::vector<Timing>& timings() const { return timings_; }

 private:
  using Lock = ThreadPool::Lock;
  using Clock = std::chrono::steady_clock;

  /// A `parallel_for` under way. It lives on its caller's stack.
  struct Loop {
    const void* body;
    void (*call)(const void*, Index);
    Index count;
    std::atomic<Index> next = 0;
    int helpers = 0;
    std::exception_ptr failure = {};
  };

  bool has_ended() const { return failure_ ? running_ == 0 : dispatcher_.done(); }
  /// Without the lock. What it throws becomes the run's failure.
  template <class Work>
  void attempt(Lock& lock, const Work& action);
  void run_alone(Lock& lock);
  void supervise(Lock& lock, std::function<void()>& meanwhile);
  void pause_if_wanted(Lock& lock);
  void report_progress(Lock& lock);
  void exchange_messages(Lock& lock);
  void finish_messages(Lock& lock, std::span<const std::uint32_t> steps);
  bool can_post_message() const;
  Clock::time_point next_wakeup() const;

  int count_steps(LaneId lane) const;
  int count_work(LaneId lane) const override;
  bool work(Lock& lock, LaneId lane, int thread) override;
  void run_step(Lock& lock, LaneId lane, int thread);
  void share(Index count, const void* body, void (*call)(const void*, Index)) override;
  void work_on(Lock& lock, Loop& loop);
  double elapsed() const;

  const Problem& problem_;
  const Backends& backends_;
  ThreadPool& pool_;
  const Stress& stress_;
  std::mutex checking_;
  bool may_pause_;
  bool is_alone_;
  Clock::time_point began_ = Clock::now();
  Clock::time_point next_report_ = began_;
  Clock::time_point last_news_ = began_;  ///< When a message was last posted, or ended.
  std::optional<Courier> courier_;
  const Window* window_ = nullptr;
  std::span<const Location> end_;

  // The pool's lock guards all that follows.
  Dispatcher dispatcher_;
  std::vector<Loop*> loops_;  ///< Those that may have iterations left.
  int running_ = 0;
  bool paused_ = false;
  std::uint32_t fence_ = 0;  ///< In a pause.
  std::exception_ptr failure_;
  Tally tally_;
  std::vector<Timing> timings_;
  std::condition_variable loop_ended_;
  std::condition_variable supervisor_needed_;
};

}  // namespace outcore
