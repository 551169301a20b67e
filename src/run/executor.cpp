#include "run/executor.h"

#include <algorithm>

#include "machine/host.h"
#include "plan/costs.h"
#include "plan/summary.h"

namespace outcore {
namespace {

/// Runs `work` with the lock released, and returns what it threw.
template <class Work>
std::exception_ptr unlocked(std::unique_lock<std::mutex>& lock, const Work& work) {
  std::exception_ptr failure;
  lock.unlock();
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  return failure;
}

}  // namespace

Executor::Executor(const Problem& problem, Backends backends, Stress stress, Poll poll)
    : problem_(problem),
      backends_(std::move(backends)),
      stress_(stress),
      poll_(std::move(poll)),
      dispatcher_(problem, stress.shuffle_seed),
      lane_changed_(lane_count(problem.machine)) {
  try {
    start_threads();
  } catch (...) {
    stop_threads();
    throw;
  }
}

Executor::~Executor() { stop_threads(); }

void Executor::start_threads() {
  const Lock lock(mutex_);
  const Machine& machine = problem_.machine;
  for (std::size_t n = 0; n < lane_count(machine); ++n) {
    const auto lane = static_cast<LaneId>(n);
    for (int queue = 0; queue < threads_of(machine, lane); ++queue) {
      threads_.emplace_back(&Executor::serve, this, lane,
                            StepRunner(problem_, backends_, *this, queue, stress_.poison),
                            does_the_computing(machine, lane));
    }
  }
  loops_.reserve(threads_.size());
}

void Executor::stop_threads() {
  {
    const Lock lock(mutex_);
    closing_ = true;
  }
  for (auto& lane : lane_changed_) lane.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Executor::run(const Window& window) {
  constexpr std::chrono::milliseconds poll_interval{100};
  Lock lock(mutex_);
  window_ = &window;
  timings_.assign(window.steps.size(), {});
  dispatcher_.start(window);
  wake_lanes();
  const auto ended = [&] { return failure_ ? running_ == 0 : dispatcher_.done(); };
  while (!ended()) {
    if (Clock::now() >= next_poll_) {
      const auto failure = unlocked(lock, [this, tally = tally_] { poll_(tally); });
      if (!failure_) failure_ = failure;
      next_poll_ = Clock::now() + poll_interval;
    }
    window_ended_.wait_until(lock, next_poll_, ended);
  }
  if (failure_) std::rethrow_exception(failure_);
}

void Executor::serve(LaneId lane, StepRunner runner, bool computing) {
  // Behind a busy worker, a thread that only starts transfers would wait for milliseconds.
  const bool emulating = computing && problem_.machine.emulated;
  if (lane != LaneId::workers && !emulating) ask_for_prompt_wakeups();
  Lock lock(mutex_);
  while (!closing_) {
    const auto began = Clock::now();
    if (lane == LaneId::workers && !loops_.empty()) {
      work_on(lock, *loops_.front());
    } else if (!failure_ && dispatcher_.has_ready(lane)) {
      run_step(lock, lane, runner);
    } else {
      lane_changed_[index(lane)].wait(lock);
      continue;
    }
    if (computing)
      tally_.busy_seconds += std::chrono::duration<double>(Clock::now() - began).count();
  }
}

void Executor::run_step(Lock& lock, LaneId lane, StepRunner& runner) {
  const std::uint32_t position = dispatcher_.take(lane);
  const Step& step = window_->steps[position];
  const auto addresses = window_->addresses_of(position);
  ++running_;
  wake_lanes();
  const auto failure = unlocked(lock, [&] {
    const double begin = elapsed();
    runner.run(step, addresses);
    timings_[position] = {begin, elapsed(), static_cast<std::uint16_t>(runner.queue())};
  });
  --running_;
  if (!failure_) failure_ = failure;
  if (!failure) record(step);
  if (!failure_) dispatcher_.finish(position);
  if (failure_ || dispatcher_.done()) window_ended_.notify_one();
  // This thread serves its own lane next, and wakes the others when it takes a step there.
  if (!dispatcher_.has_ready(lane) || !loops_.empty()) wake_lanes();
}

void Executor::record(const Step& step) {
  tally_.weight += weight_of(problem_, step);
  if (step.kind == StepKind::move) {
    count_move(problem_, step, tally_.moved);
  } else if (step.kind == StepKind::launch && !problem_.graph[step.task].io) {
    const auto& phases = problem_.graph.phases();
    const auto before = [&](const Phase& phase) { return phase.end <= index(step.task); };
    tally_.phase = static_cast<std::size_t>(
        std::partition_point(phases.begin(), phases.end(), before) - phases.begin());
  }
}

double Executor::elapsed() const {
  return std::chrono::duration<double>(Clock::now() - began_).count();
}

void Executor::wake_lanes() {
  for (std::size_t lane = 0; lane < lane_changed_.size(); ++lane) {
    if (dispatcher_.has_ready(static_cast<LaneId>(lane))) lane_changed_[lane].notify_one();
  }
}

void Executor::share(Index count, const void* body, void (*call)(const void*, Index)) {
  if (count <= 0) return;
  Loop loop{body, call, count};
  Lock lock(mutex_);
  loops_.push_back(&loop);
  if (count > 1) lane_changed_[index(LaneId::workers)].notify_all();
  work_on(lock, loop);
  loop_changed_.wait(lock, [&] { return loop.helpers == 0; });
  if (loop.failure) std::rethrow_exception(loop.failure);
}

void Executor::work_on(Lock& lock, Loop& loop) {
  ++loop.helpers;
  while (loop.next < loop.count) {
    const Index i = loop.next++;
    if (loop.next == loop.count) std::erase(loops_, &loop);
    if (loop.failure) continue;
    const auto failure = unlocked(lock, [&] { loop.call(loop.body, i); });
    if (!loop.failure) loop.failure = failure;
  }
  if (--loop.helpers == 0) loop_changed_.notify_all();
}

}  // namespace outcore
