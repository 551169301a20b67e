#include "session.h"

#include <future>
#include <set>
#include <thread>

#include "runtime/runtime_state.h"

namespace outcore::python {
namespace {

constexpr std::chrono::milliseconds poll_interval{50};

// The interpreter's exit concerns all sessions. The GIL guards these.
std::set<const Session*> busy_sessions;
std::optional<std::thread::id> exiting_thread;

bool is_left_behind() { return exiting_thread && exiting_thread != std::this_thread::get_id(); }

Options with_check(Options options, bool check) {
  options.check = check;
  return options;
}

}  // namespace

Session::Session(const std::vector<std::string>& words, bool check)
    : arguments_(parse(words)), runtime_(with_check(arguments_.settings.runtime, check)) {}

Session::~Session() {
  // A child has none of the arena, and may have mapped something else in its place.
  if (getpid() != process_) [[maybe_unused]]
    const auto* kept_for_good = new (std::nothrow) Runtime(runtime_);
}

void Session::end_all() {
  exiting_thread = std::this_thread::get_id();
  while (
      std::ranges::any_of(busy_sessions, [](auto* each) { return each->process_ == getpid(); })) {
    const pybind11::gil_scoped_release released;
    std::this_thread::sleep_for(poll_interval);
  }
}

cli::Arguments Session::parse(const std::vector<std::string>& words) {
  std::vector<const char*> argv{"outcore"};
  for (const std::string& word : words) argv.push_back(word.c_str());
  cli::Arguments arguments;
  arguments.settings.runtime = {.stop = &stop_, .alone = true, .lent = [this](const auto& name) {
                                  return shelf_.find(name);
                                }};
  cli::parse_arguments(static_cast<int>(argv.size()), argv.data(), arguments);
  return arguments;
}

void Session::require_idle() const {
  if (getpid() != process_) {
    throw std::runtime_error(
        "this runtime belongs to the process that made it; make one in each worker");
  }
  if (is_left_behind()) {
    PyErr_SetNone(PyExc_SystemExit);
    throw pybind11::error_already_set();
  }
  if (busy_) throw std::runtime_error("this runtime is at work; it takes one call at a time");
}

Runtime& Session::runtime() {
  require_idle();
  return runtime_;
}

Shelf& Session::shelf() {
  require_idle();
  return shelf_;
}

void Session::run(const std::function<void(Runtime&)>& work) {
  require_idle();
  stop_ = false;
  std::future<void> done = std::async(std::launch::async, [&] {
    try {
      work(runtime_);
    } catch (...) {
      // A traceback may hold a task's views, which must not reach the blocks of later runs.
      stop_ = false;
      if (leases_.use_count() > 1) spill(runtime_);
      throw;
    }
  });
  busy_ = true;
  busy_sessions.insert(this);
  const auto has_ended = [&] {
    const pybind11::gil_scoped_release released;
    return done.wait_for(poll_interval) == std::future_status::ready;
  };
  std::exception_ptr interruption;
  while (!has_ended()) {
    if (is_left_behind()) stop_ = true;
    if (interruption || PyErr_CheckSignals() == 0) continue;
    interruption = std::make_exception_ptr(pybind11::error_already_set());
    stop_ = true;
  }
  stop_ = busy_ = false;
  busy_sessions.erase(this);
  leases_ = std::make_shared<char>();
  std::exchange(dropped_, {}).clear();
  if (interruption) std::rethrow_exception(interruption);
  require_idle();
  done.get();
}

void Session::drop(std::shared_ptr<void> part) {
  if (getpid() != process_) {
    // In a child it may be half changed, and its files are the parent's.
    [[maybe_unused]] const auto* kept_for_good = new (std::nothrow) auto(std::move(part));
  } else if (busy_) {
    dropped_.push_back(std::move(part));
  }
}

std::shared_ptr<const void> Session::lease_memory() const {
  return std::make_shared<std::pair<std::shared_ptr<const void>, std::shared_ptr<char>>>(
      keep_mapped(runtime_), leases_);
}

}  // namespace outcore::python
