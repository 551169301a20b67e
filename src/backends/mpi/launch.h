#pragma once

#include "run/team.h"

namespace outcore {

/// The ranks that a launcher started along with this process. The first call loads the MPI plug-in
/// and starts MPI, unless there are no others or `OUTCORE_ALONE` is set; it is ended as the process
/// ends.
Team& launched_team();

}  // namespace outcore
