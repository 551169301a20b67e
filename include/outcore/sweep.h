/// The memory–time curve.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "outcore/workload.h"

namespace outcore {

struct Sweep {
  struct Point {
    std::uint64_t budget = 0;
    Extent tile;
    Statistics planned;
  };

  std::vector<Point> points;  ///< By rising budget.
  bool of_devices = false;    ///< The budgets are those of each device, not the host's.
  std::uint64_t enough = 0;   ///< The least budget within 10% of the best time, or else traffic.
};

/// Predicts a job at budgets from its least up to the one that holds all of it, or all that a
/// machine file or a GPU has. With devices, their budget is swept.
///
/// `dry_run` plans the job on the runtime that it is given, which cannot run it. `report` is what
/// the job reported on `runtime`, whose own budget still caps the process. With `quick`, a job of
/// very many tasks gets only a few points.
Sweep sweep(Runtime& runtime, const RunReport& report,
            const std::function<RunReport(Runtime&)>& dry_run, bool quick = false);

}  // namespace outcore
