#include "job/display.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>

#include "support/duration.h"

namespace outcore::job {

std::function<void(const Progress&)> Display::bar() const {
  if (!show) return {};
  return [show_line = show](const Progress& progress) {
    constexpr double quiet_seconds = 0.15;
    constexpr int cells = 30;
    if (progress.elapsed_seconds < quiet_seconds) return;
    const double done = std::clamp(progress.fraction, 0.0, 1.0);
    const double left = done > 0 ? progress.elapsed_seconds * (1 - done) / done : 0;
    show_line(fmt::format("{:<11} [{:<{}}] {:3.0f}%  {}", progress.phase,
                          std::string(static_cast<std::size_t>(done * cells), '#'), cells,
                          std::floor(100 * done),
                          done == 0    ? ""
                          : left < 100 ? fmt::format("{} s left", std::ceil(left))
                                       : format_duration(left) + " left"));
  };
}

IterationLog Display::log_of(const char* quantity, bool each_decade) const {
  if (!show && !logs) return {};
  using Clock = std::chrono::steady_clock;
  const std::chrono::milliseconds interval(show ? 100 : 10'000);
  return [quantity, each_decade, interval, show_line = show, due = Clock::now() + interval,
          decade = 0.0](Index iteration, double value) mutable {
    const bool fell = each_decade && !show_line && (iteration == 1 || value < decade);
    if (!fell && Clock::now() < due) return;
    due = Clock::now() + interval;
    if (fell) decade = std::pow(10, std::floor(std::log10(value)));
    const std::string line = fmt::format("iteration {}: {} {:.2e}", iteration, quantity, value);
    if (show_line) return show_line(line);
    std::fprintf(stderr, "outcore: %s\n", line.c_str());
  };
}

}  // namespace outcore::job
