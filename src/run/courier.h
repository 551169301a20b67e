#pragma once

#include <set>

#include "plan/residency.h"
#include "run/team.h"

namespace outcore {

/// Carries out a plan's sends and receives, many at a time, on one thread.
class Courier {
 public:
  Courier(const Problem& problem, Team& team, std::byte* arena)
      : problem_(problem), team_(team), arena_(arena) {}

  /// Each message that is under way costs MPI time and memory. The earliest are never held back,
  /// as all others may be waiting for them.
  bool admits(std::uint32_t step) const;
  bool is_idle() const { return under_way_.empty(); }
  void post(const Window& window, std::uint32_t step);
  /// The steps that have ended. Throws `Alarm`.
  std::vector<std::uint32_t> collect(const Window& window);

  /// These add up to zero over all ranks when each message has ended at both its ends or at
  /// neither.
  std::uint64_t balance() const { return balance_; }

 private:
  const Problem& problem_;
  Team& team_;
  std::byte* arena_;
  std::set<std::uint32_t> under_way_;
  std::uint64_t balance_ = 0;
};

}  // namespace outcore
