/// What the ranks of a job share out, and what they agree on so that all make the same plans.
#pragma once

#include "run/team.h"
#include "runtime/budget.h"

namespace outcore {

/// A rank's part of its host.
struct Seat {
  int neighbours = 1;  ///< The ranks on the host, with this one.
  int cores = 1;
  /// Among the neighbours that see the same GPUs.
  int gpu_turn = 0;
  int gpu_sharers = 1;
};

/// Every rank calls each of these.
Seat take_seat(Team& team);
/// The least of each allowance, and the first rank's speeds.
void agree_on(Team& team, Budget& budget);
/// See `Statistics`.
Statistics total_of(Team& team, const Statistics& own);

}  // namespace outcore
