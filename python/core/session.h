/// A runtime as Python sees it. All calls are made with the GIL.
#pragma once

#include <unistd.h>

#include <atomic>
#include <functional>
#include <memory>

#include "cli/arguments.h"
#include "shelf.h"

namespace outcore::python {

class Session {
 public:
  /// The words are a command line's, of which only the options count.
  Session(const std::vector<std::string>& words, bool check);
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// As the interpreter exits: stops the work of other threads, and waits for it.
  static void end_all();

  /// With this session's files and its flag for stopping.
  cli::Arguments parse(const std::vector<std::string>& words);
  const cli::Arguments& arguments() const { return arguments_; }

  /// These throw during `run`, when other threads and tasks may call them, and after a fork.
  Runtime& runtime();
  Shelf& shelf();

  /// Does `work` without the GIL. A signal handler's exception, as from Ctrl-C, stops it.
  void run(const std::function<void(Runtime&)>& work);
  /// Lets go of a part of the runtime, once that is idle.
  void drop(std::shared_ptr<void> part);

  /// For a task: what its views hold on to.
  std::shared_ptr<const void> lease_memory() const;

 private:
  void require_idle() const;

  pid_t process_ = getpid();
  std::atomic<bool> stop_ = false;
  Shelf shelf_;
  cli::Arguments arguments_;
  Runtime runtime_;
  bool busy_ = false;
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

void bind_tasks(pybind11::module_& module);

}  // namespace outcore::python
