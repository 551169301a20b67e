/// Chooses the budgets at which the memory–time curve is worth a point.
#pragma once

#include <optional>

#include "outcore/sweep.h"

namespace outcore {

struct SweepSubject {
  bool of_devices;        ///< The budgets are those of each device.
  std::uint64_t ceiling;  ///< The largest budget that there can be.
  /// Plans the job at a budget. It returns none if the job does not fit.
  std::function<std::optional<RunReport>(std::uint64_t)> predict;
};

/// `report` and `quick` are those of `sweep`.
Sweep sweep_budgets(const SweepSubject& subject, const RunReport& report, bool quick);

/// What `Sweep::enough` comes near: "best time", or "least traffic" where the times are unknown.
const char* aim_of(const Sweep& sweep);

}  // namespace outcore
