#pragma once

#include <algorithm>

#include "outcore/statistics.h"

namespace outcore {

/// Adds the figures of a plan to those of the plans that run before it.
inline void add_plan_to(Statistics& sum, const Statistics& more) {
  sum.tasks += more.tasks;
  sum.traffic += more.traffic;
  for (const auto peak :
       {&Statistics::scratch_bytes, &Statistics::peak_bytes, &Statistics::device_peak_bytes}) {
    sum.*peak = std::max(sum.*peak, more.*peak);
  }
  for (const auto seconds :
       {&Statistics::plan_seconds, &Statistics::stall_seconds, &Statistics::predicted_seconds,
        &Statistics::predicted_setup_seconds}) {
    sum.*seconds += more.*seconds;
  }
  sum.workers = more.workers;
  sum.estimated |= more.estimated;
}

}  // namespace outcore
