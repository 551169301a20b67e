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
      stress_(std::move(stress)),
      poll_(std::move(poll)),
      dispatcher_(problem, stress_.shuffle_seed),
      lane_changed_(lane_count(problem.machine)) {
  if (backends_.team != nullptr) courier_.emplace(problem, *backends_.team, backends_.host_arena);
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
                            StepRunner(problem_, backends_, *this, queue, stress_.poison,
                                       stress_.check_reads ? &checking_ : nullptr),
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

template <class Work>
void Executor::attempt(Lock& lock, const Work& work) {
  const auto failure = unlocked(lock, work);
  if (!failure_) failure_ = failure;
}

void Executor::run(const Window& window, const Pause& pause) {
  constexpr std::chrono::milliseconds poll_interval{100};
  Lock lock(mutex_);
  window_ = &window;
  timings_.assign(window.steps.size(), {});
  dispatcher_.start(window);
  const auto ended = [&] { return failure_ ? running_ == 0 : dispatcher_.done(); };
  while (!ended()) {
    paused_ = paused_ || (pause.is_wanted && pause.is_wanted());
    if (paused_ && running_ == 0) {
      attempt(lock, pause.meanwhile);
      paused_ = false;
      fence_ = 0;
    }
    wake_lanes();
    if (Clock::now() >= next_poll_) {
      attempt(lock, [this, tally = tally_] { poll_(tally); });
      next_poll_ = Clock::now() + poll_interval;
    }
    if (courier_) exchange(lock);
    const bool has_work = paused_ ? running_ == 0
                                  : !failure_ && dispatcher_.has_ready(LaneId::network) &&
                                        courier_->admits(dispatcher_.next(LaneId::network));
    if (!has_work && !ended()) window_ended_.wait_until(lock, next_wakeup());
  }
  if (failure_) std::rethrow_exception(failure_);
}

void Executor::exchange(Lock& lock) {
  if (failure_) return attempt(lock, [&] { backends_.team->raise_alarm(); });
  while (!paused_ && !failure_ && dispatcher_.has_ready(LaneId::network) &&
         courier_->admits(dispatcher_.next(LaneId::network))) {
    const std::uint32_t step = dispatcher_.take(LaneId::network);
    timings_[step].begin = elapsed();
    attempt(lock, [&] { courier_->post(*window_, step); });
    last_news_ = Clock::now();
  }
  std::vector<std::uint32_t> ended;
  attempt(lock, [&] { ended = courier_->collect(*window_); });
  finish_messages(ended);
}

void Executor::finish_messages(std::span<const std::uint32_t> steps) {
  for (const std::uint32_t step : steps) {
    timings_[step].end = elapsed();
    record(window_->steps[step]);
    dispatcher_.finish(step);
    last_news_ = Clock::now();
  }
  wake_lanes();
}

void Executor::admit_before(std::uint32_t step) {
  const Lock lock(mutex_);
  if (std::exchange(fence_, step) != step) wake_lanes();
}

std::uint64_t Executor::collect_messages() {
  if (!courier_) return 0;
  const Lock lock(mutex_);
  if (!courier_->is_idle()) finish_messages(courier_->collect(*window_));
  return courier_->balance();
}

/// MPI moves nothing unless it is called, and each call takes a core from the workers. So it is
/// called often only while they wait, or just after there was news.
Executor::Clock::time_point Executor::next_wakeup() const {
  using std::chrono::microseconds;
  const auto now = Clock::now();
  if (!courier_ && !backends_.witness) return next_poll_;
  if (!courier_ || courier_->is_idle()) return now + microseconds(10'000);
  if (dispatcher_.has_ready(LaneId::workers)) return now + microseconds(1000);
  return now + std::min<Clock::duration>((now - last_news_) / 8, microseconds(500));
}

void Executor::serve(LaneId lane, StepRunner runner, bool computing) {
  // Behind a busy worker, a thread that only starts transfers would wait for milliseconds.
  const bool emulating = computing && problem_.machine.emulated;
  if (lane != LaneId::workers && !emulating) ask_for_prompt_wakeups();
  hold_openmp_blas_to_one_thread();
  Lock lock(mutex_);
  while (!closing_) {
    const auto began = Clock::now();
    if (lane == LaneId::workers && !loops_.empty()) {
      work_on(lock, *loops_.front());
    } else if (!failure_ && dispatcher_.has_ready(lane) &&
               (!paused_ || dispatcher_.next(lane) < fence_)) {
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
    if (stress_.before_step) stress_.before_step(step);
    runner.run(step, addresses);
    timings_[position] = {begin, elapsed(), static_cast<std::uint16_t>(runner.queue())};
  });
  --running_;
  if (!failure_) failure_ = failure;
  if (!failure) record(step);
  if (!failure_) dispatcher_.finish(position);
  const bool runs_dry = courier_ && running_ == 0 && !dispatcher_.has_ready(lane);
  if (failure_ || paused_ || runs_dry || dispatcher_.done() ||
      dispatcher_.has_ready(LaneId::network))
    window_ended_.notify_one();
  // This thread serves its own lane next, and wakes the others when it takes a step there.
  if (!dispatcher_.has_ready(lane) || !loops_.empty()) wake_lanes();
}

void Executor::record(const Step& step) {
  tally_.weight += weight_of(problem_, step);
  count_move(problem_, step, tally_.moved);
  if (step.kind == StepKind::launch && !problem_.graph[step.task].io)
    tally_.phase = problem_.graph.phase_of(step.task);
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
