#include "cli/progress_bar.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>

#include "support/duration.h"

namespace outcore::cli {

bool is_watched(bool is_rank) {
  if (!is_rank) return isatty(STDERR_FILENO) != 0;
  std::error_code ignored;
  const std::string launchers =
      std::filesystem::read_symlink(fmt::format("/proc/{}/fd/2", getppid()), ignored);
  return launchers.starts_with("/dev/pts/") || launchers.starts_with("/dev/tty");
}

ProgressBar::~ProgressBar() {
  if (shown_) std::fputs("\r\x1b[K", stderr);
}

void ProgressBar::show(const Progress& progress) {
  constexpr double quiet_seconds = 0.15;
  constexpr int cells = 30;
  if (progress.elapsed_seconds < quiet_seconds) return;
  const double done = std::clamp(progress.fraction, 0.0, 1.0);
  const double left = done > 0 ? progress.elapsed_seconds * (1 - done) / done : 0;
  show(fmt::format("{:<11} [{:<{}}] {:3.0f}%  {}", progress.phase,
                   std::string(static_cast<std::size_t>(done * cells), '#'), cells,
                   std::floor(100 * done),
                   done == 0    ? ""
                   : left < 100 ? fmt::format("{} s left", std::ceil(left))
                                : format_duration(left) + " left"));
}

void ProgressBar::show(std::string line) {
  // A line that wraps could not be overwritten.
  winsize terminal{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal) == 0 && terminal.ws_col > 0) {
    line.resize(std::min<std::size_t>(line.size(), terminal.ws_col - 1U));
  }
  std::fputs(("\r" + line + "\x1b[K").c_str(), stderr);
  shown_ = true;
}

IterationLog log_of_iterations(const char* quantity, ProgressBar* bar, bool each_decade) {
  using Clock = std::chrono::steady_clock;
  const std::chrono::milliseconds interval(bar != nullptr ? 100 : 10'000);
  return [=, due = Clock::now() + interval, decade = 0.0](Index iteration, double value) mutable {
    const bool fell = each_decade && bar == nullptr && (iteration == 1 || value < decade);
    if (!fell && Clock::now() < due) return;
    due = Clock::now() + interval;
    if (fell) decade = std::pow(10, std::floor(std::log10(value)));
    const std::string line = fmt::format("iteration {}: {} {:.2e}", iteration, quantity, value);
    if (bar != nullptr) return bar->show(line);
    std::fprintf(stderr, "outcore: %s\n", line.c_str());
  };
}

}  // namespace outcore::cli
