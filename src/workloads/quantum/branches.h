/// Follows a circuit's instructions. Measurements and resets wait until something depends on them.
/// Then the shots are drawn, and those that agree go on together, as one branch.
#pragma once

#include "workloads/quantum/readout/tally.h"
#include "workloads/quantum/simulation.h"
#include "workloads/quantum/survey.h"

namespace outcore::quantum {

/// The most states that are alive at once.
Index states_needed(const Survey& survey, Index shots);

/// `questions` are for the end, and only shots may be asked of a circuit that forks. Those go to
/// `tally`. A dry run follows one branch, on which all measurements give 0.
Answers follow_circuit(const Circuit& circuit, const Survey& survey, const Shape& shape,
                       Simulation& simulation, const Questions& questions, Tally& tally);

}  // namespace outcore::quantum
