/// Follows a circuit's instructions. Measurements and resets wait until something depends on them.
/// Then the shots are drawn, and those that agree go on together, as one branch.
#pragma once

#include "workloads/quantum/job.h"
#include "workloads/quantum/readout/tally.h"
#include "workloads/quantum/simulation.h"

namespace outcore::quantum {

/// The most states that are alive at once.
Index states_needed(const Survey& survey, Index shots);

/// The job's questions are for the end, and only shots may be asked of a circuit that forks. Those
/// go to `tally`. A dry run of such a circuit follows one branch, on which all measurements give 0
/// and no loop repeats.
Answers follow_circuit(const Job& job, const Shape& shape, Simulation& simulation, Tally& tally);

}  // namespace outcore::quantum
