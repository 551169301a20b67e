/// Which of a program's records are made, and where their values go.
#pragma once

#include "workloads/stencil/language/program.h"

namespace outcore::stencil {

/// Drops the records that are not saved, and the totals that nothing reads then.
void drop_unused_records(Program& program, const StencilOptions& options);

/// Whether a record is of so many whole cells that it is best taken as frames.
bool suits_frames(const Program& program, const Operation& record);
/// Refuses too many sources and receivers. Records that suit frames do not count.
void require_few_points(const Program& program);

/// Sets the records' columns, and `recorded_points`.
void place_records(Program& program);

}  // namespace outcore::stencil
