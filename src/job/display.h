#pragma once

#include <functional>
#include <string>

#include "outcore/workload.h"

namespace outcore::job {

/// Where a job tells of its progress. By default it tells nothing.
struct Display {
  /// Replaces the line that was shown before. It is empty unless somebody watches.
  std::function<void(const std::string&)> show;
  /// Whether the iterations go to stderr, line after line, if nobody watches.
  bool logs = false;

  /// For `Options::progress`.
  std::function<void(const Progress&)> bar() const;
  /// Shows `quantity`, or else logs it every ten seconds and, with `each_decade`, whenever it has
  /// fallen tenfold.
  IterationLog log_of(const char* quantity, bool each_decade) const;
};

}  // namespace outcore::job
