/// The budget and the runtime of a call, or of a `Runtime` in Python.
#pragma once

#include <unistd.h>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "job/job.h"
#include "keywords.h"

namespace outcore::python {

/// All calls are made with the GIL, except those that say "for the work".
class Session {
 public:
  /// What the budget always holds for Python: a small result, and the pages of a mapped input.
  static constexpr std::uint64_t base_bytes = std::uint64_t{6} << 20U;

  explicit Session(const Keywords& keywords);
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// As the interpreter exits: stops the work of other threads, and waits for it.
  static void end_all();

  const Options& options() const { return options_; }
  job::Display display();

  /// Makes the runtime at the first call. It throws during `run`, when other threads and tasks may
  /// call it, and after a fork.
  Runtime& runtime();
  /// The runtime if there is one, and otherwise one that only reads headers and is not kept.
  Runtime runtime_for_headers();
  /// Sets what the budget holds for Python beyond `base_bytes`.
  void reserve(std::uint64_t bytes);

  enum class Length : std::uint8_t {
    any,
    brief,  ///< It ends within milliseconds, so it needs neither a thread nor a way to stop it.
  };
  /// Does `work` without the GIL. A signal handler's exception, as from Ctrl-C, stops it.
  void run(const std::function<void()>& work, Length length = Length::any);
  /// Likewise a job. If there is no runtime, it makes one that suits the job.
  job::Outcome run_job(job::Job& job, const job::Settings& settings, bool keeps_runtime,
                       Length length);

  /// For the work: has the thread that called `run` call `function` with the GIL, and waits. So
  /// the caller's objects are used one at a time, and only by the thread that they came from.
  void call_python(const std::function<void()>& function);
  /// For the work.
  Runtime& runtime_at_work() { return runtime_.value(); }
  /// For the work: what a task's views hold on to.
  std::shared_ptr<const void> lease_memory() const;

  /// Lets go of a part of the runtime, once that is idle.
  void drop(std::shared_ptr<void> part);

  /// Whoever reads a mapped input holds this.
  const std::shared_ptr<std::mutex> turn_at_mappings = std::make_shared<std::mutex>();

 private:
  class Exchange;

  void require_idle() const;
  void adopt(Runtime runtime);

  pid_t process_ = getpid();
  std::atomic<bool> stop_ = false;
  Options options_;
  py::object show_;  ///< Takes a line of progress. It may be None.
  bool logs_ = false;
  std::optional<Runtime> runtime_;
  std::uint64_t reserved_ = 0;
  Exchange* exchange_ = nullptr;  ///< It is set during `run`.
  std::vector<std::shared_ptr<void>> dropped_;
  std::shared_ptr<char> leases_ = std::make_shared<char>();  ///< Each lease shares it.
};

/// Python may collect an object at any time, on any thread.
template <class T>
class Held {
 public:
  Held(std::shared_ptr<Session> session, T value)
      : session_(std::move(session)), value_(std::make_shared<T>(std::move(value))) {}
  ~Held() { session_->drop(std::move(value_)); }
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;

  Session& session() const { return *session_; }
  T& get() const {
    session_->runtime();
    return *value_;
  }

 private:
  std::shared_ptr<Session> session_;
  std::shared_ptr<T> value_;
};

}  // namespace outcore::python
