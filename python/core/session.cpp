#include "session.h"

#include <future>

namespace outcore::python {
namespace {

Options with_check(Options options, bool check) {
  options.check = check;
  return options;
}

}  // namespace

Session::Session(const std::vector<std::string>& words, bool check)
    : arguments_(parse(words)), runtime_(with_check(arguments_.runtime, check)) {}

cli::Arguments Session::parse(const std::vector<std::string>& words) {
  std::vector<const char*> argv{"outcore"};
  for (const std::string& word : words) argv.push_back(word.c_str());
  cli::Arguments arguments;
  arguments.runtime = {.stop = &stop_, .alone = true, .lent = [this](const auto& name) {
                         return shelf_.find(name);
                       }};
  cli::parse_arguments(static_cast<int>(argv.size()), argv.data(), arguments);
  return arguments;
}

void Session::require_idle() const {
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
      if (leases_.use_count() > 1) runtime_.spill();
      throw;
    }
  });
  busy_ = true;
  const auto has_ended = [&] {
    const pybind11::gil_scoped_release released;
    return done.wait_for(std::chrono::milliseconds(50)) == std::future_status::ready;
  };
  std::exception_ptr interruption;
  while (!has_ended()) {
    if (interruption || PyErr_CheckSignals() == 0) continue;
    interruption = std::make_exception_ptr(pybind11::error_already_set());
    stop_ = true;
  }
  stop_ = busy_ = false;
  leases_ = std::make_shared<char>();
  std::exchange(dropped_, {}).clear();
  if (interruption) std::rethrow_exception(interruption);
  done.get();
}

void Session::drop(std::shared_ptr<void> part) {
  if (busy_) dropped_.push_back(std::move(part));
}

std::shared_ptr<const void> Session::lease_memory() const {
  return std::make_shared<std::pair<std::shared_ptr<const void>, std::shared_ptr<char>>>(
      runtime_.keep_mapped(), leases_);
}

}  // namespace outcore::python
