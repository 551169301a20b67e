#pragma once

#include "outcore/workload.h"

namespace outcore::cli {

/// Whether standard error ends on a terminal. That of a rank passes through its launcher.
bool is_watched(bool is_rank);

/// One line on a terminal's stderr, erased when the bar is destroyed.
class ProgressBar {
 public:
  ProgressBar() = default;
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void show(const Progress& progress);
  void show(std::string line);

 private:
  bool shown_ = false;
};

/// Shows `quantity` on the bar, if there is one. Otherwise it prints a line on stderr every ten
/// seconds and, with `each_decade`, whenever it has fallen tenfold.
IterationLog log_of_iterations(const char* quantity, ProgressBar* bar, bool each_decade);

}  // namespace outcore::cli
