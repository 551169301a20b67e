#include <fmt/core.h>
#include <malloc.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <ctime>

#include "cli/arguments.h"
#include "outcore/error.h"
#include "outcore/machine.h"
#include "outcore/ranks.h"
#include "runtime/same_job.h"

namespace outcore::cli {
namespace {

// A signal handler can reach nothing but globals.
std::atomic<int> caught_signal = 0;
std::atomic<bool> stop = false;
std::atomic<std::time_t> caught_at = 0;

/// The first signal lets the steps under way end. One that comes well after it does not wait.
void on_signal(int number) {
  if (stop && std::time(nullptr) > caught_at + 1) _exit(128 + number);
  if (!stop) caught_at = std::time(nullptr);
  caught_signal = number;
  stop = true;
}

void prepare_process() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGUSR1}) {
    struct sigaction action {};
    sigaction(number, nullptr, &action);
    if (number == SIGHUP && action.sa_handler == SIG_IGN) continue;  // Under nohup.
    action.sa_handler = on_signal;
    action.sa_flags = SA_RESTART;
    sigaction(number, &action, nullptr);
  }
  // A file past `ulimit -f` is then an error with a message, like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  // So that the planner's freed tables go back to the system, and threads share one heap.
  constexpr int large_allocation = 128 * 1024;
  mallopt(M_MMAP_THRESHOLD, large_allocation);  // NOLINT(concurrency-mt-unsafe): no threads yet
  mallopt(M_ARENA_MAX, 1);                      // NOLINT(concurrency-mt-unsafe)
}

/// In a child process, so that this one is as small afterwards as in any later run, and plans
/// alike. If that fails, predictions stay nominal and say so.
void measure_in_child(const Options& options) {
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
      measure_machine(options);
    } catch (const std::exception&) {
      _exit(1);
    }
    _exit(0);
  }
  if (child > 0) waitpid(child, nullptr, 0);
}

/// Whether standard error ends on a terminal. That of a rank passes through its launcher.
bool is_watched(const Options& options) {
  if (options.alone || count_ranks() == 1) return isatty(STDERR_FILENO) != 0;
  std::error_code ignored;
  const std::string launchers =
      std::filesystem::read_symlink(fmt::format("/proc/{}/fd/2", getppid()), ignored);
  return launchers.starts_with("/dev/pts/") || launchers.starts_with("/dev/tty");
}

/// One line on a terminal's stderr, which is erased when this is destroyed.
class StatusLine {
 public:
  StatusLine() = default;
  ~StatusLine() {
    if (is_shown_) show("");
  }
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;

  void show(std::string_view line) {
    // A line that wraps could not be overwritten.
    winsize terminal{};
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal) == 0 && terminal.ws_col > 0)
      line = line.substr(0, terminal.ws_col - 1U);
    std::fprintf(stderr, "\r%.*s\x1b[K", static_cast<int>(line.size()), line.data());
    is_shown_ = true;
  }

 private:
  bool is_shown_ = false;
};

void execute(const Arguments& arguments, job::Outcome& outcome) {
  StatusLine status;
  job::Settings settings = arguments.settings;
  settings.measure = measure_in_child;
  settings.display.logs = !arguments.quiet && job::leads(settings.runtime);
  if (settings.display.logs && is_watched(settings.runtime))
    settings.display.show = [&status](const std::string& line) { status.show(line); };
  arguments.command->execute(settings, outcome);
}

int exit_status(const Arguments& arguments, const std::exception& failure) {
  constexpr int try_again = 75;
  const auto* error = dynamic_cast<const Error*>(&failure);
  switch (error != nullptr ? error->kind() : ErrorKind::failed) {
    case ErrorKind::bad_input:
      return 2;
    case ErrorKind::budget:
      return 3;
    case ErrorKind::suspended:
      return try_again;
    case ErrorKind::interrupted:
      // It may have been another rank that got the signal.
      return arguments.settings.runtime.checkpoints ? try_again
                                                    : 128 + (stop ? caught_signal.load() : SIGTERM);
    default:
      return 1;
  }
}

int report(const Arguments& arguments, const job::Outcome& outcome,
           const std::exception_ptr& thrown, bool speaks) try {
  std::rethrow_exception(thrown);
} catch (const std::exception& failure) {
  if (speaks) {
    std::fprintf(stderr, "outcore: %s\n", failure.what());
    if (arguments.json)
      std::fputs(job::format_json(failure, arguments.settings, outcome.budget).c_str(), stdout);
    std::fflush(stdout);
  }
  return exit_status(arguments, failure);
}

/// What all ranks must be given alike, with a line for each option.
std::string shared_job(const Arguments& arguments) {
  std::string job = arguments.checkpoints.job;
  for (const auto& [name, file] : {std::pair{"--trace", arguments.settings.trace},
                                   {"--report", arguments.settings.report},
                                   {"--checkpoint", arguments.checkpoints.folder}}) {
    if (!file.empty()) job += fmt::format("\n{} {}", name, file.string());
  }
  return job;
}

int run(int argc, const char* const* argv) {
  prepare_process();
  Arguments arguments;
  arguments.settings.runtime = {.whole_process = true, .stop = &stop};
  job::Outcome outcome;
  std::optional<int> rank;  // None unless this process has joined the launcher's ranks.
  try {
    std::exception_ptr misuse;
    try {
      if (!parse_arguments(argc, argv, arguments)) return 0;
    } catch (const std::exception&) {
      misuse = std::current_exception();
    }
    // The other ranks wait for this one, even if its arguments are wrong.
    if (!arguments.settings.runtime.alone) rank = this_rank();
    if (misuse) std::rethrow_exception(misuse);
    if (rank) require_same_job(shared_job(arguments));
    execute(arguments, outcome);
    if (rank > 0) return 0;
  } catch (const std::exception&) {
    const std::exception_ptr own = std::current_exception();
    return report(arguments, outcome, rank ? share_failure(own) : own, rank.value_or(0) == 0);
  }
  for (const std::string& warning : outcome.warnings) {
    std::fprintf(stderr, "outcore: warning: %s\n", warning.c_str());
  }
  const auto print = [](std::string_view text) {
    std::fwrite(text.data(), 1, text.size(), stdout);
  };
  if (arguments.json) {
    arguments.command->write_json(arguments.settings, outcome, print);
  } else {
    print(arguments.command->format_summary(arguments.settings, outcome));
  }
  const bool is_whole = outcome.late_failure.empty();
  if (!is_whole) std::fprintf(stderr, "outcore: %s\n", outcome.late_failure.c_str());
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return is_whole ? 0 : 1;
  std::perror("outcore: cannot write to standard output");
  return 1;
}

}  // namespace
}  // namespace outcore::cli

int main(int argc, char** argv) { return outcore::cli::run(argc, argv); }
