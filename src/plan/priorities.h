/// The candidate orders of a phase, as priorities for the list scheduler.
#pragma once

#include <cstdint>
#include <vector>

#include "plan/boxes.h"
#include "plan/list_scheduler.h"

namespace outcore {

/// The task with the longest chain of work behind it goes first. This keeps workers busy, and
/// gives a factorisation its look-ahead, but pays no heed to traffic.
std::vector<Priority> critical_path_priorities(const TaskGraph& graph, const Phase& phase);

/// Groups tasks by the box of the tile grid that holds their anchor.
class BoxPriorities {
 public:
  BoxPriorities(const TaskGraph& graph, const Phase& phase);

  /// Per array.
  const std::vector<Footprint>& footprints() const { return footprints_; }

  /// Inside a box, the task that is shallowest in its anchor's chain of writes goes first. Ties
  /// sweep along the longer side, so that only the shorter side's operands must stay resident.
  std::vector<Priority> priorities(const Boxing& boxing) const;

 private:
  struct Anchor {
    std::uint32_t block;
    std::uint32_t depth;
  };

  const BlockTable& blocks_;
  std::vector<Anchor> anchors_;
  std::vector<Footprint> footprints_;
};

}  // namespace outcore
