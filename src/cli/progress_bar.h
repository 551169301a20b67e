#pragma once

#include <string>

#include "outcore/runtime.h"

namespace outcore::cli {

/// `4.2 s`, `3 min 20 s` or `2 h 5 min`.
std::string format_duration(double seconds);

/// One line on a terminal's stderr, erased when the bar is destroyed.
class ProgressBar {
 public:
  ProgressBar() = default;
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void show(const Progress& progress);

 private:
  bool shown_ = false;
};

}  // namespace outcore::cli
