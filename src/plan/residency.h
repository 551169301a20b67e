/// Pass 3: which blocks sit in which memory, and the moves that put them there.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "plan/address_space.h"
#include "plan/liveness.h"
#include "plan/steps.h"
#include "plan/window_builder.h"

namespace outcore {

/// All that a plan is derived from. The same problem always gives the same steps.
struct Problem {
  const TaskGraph& graph;
  /// The graph's blocks, then any others that earlier graphs left behind.
  const BlockTable& blocks;
  const Machine& machine;
  std::span<const TaskId> order;
  std::span<const MemoryId> places;
  std::span<const Location> start;
  std::size_t window_entries = std::size_t{1} << 16;
  bool end_on_disk = false;              ///< Leave every memory but the disk empty.
  std::uint64_t touched_host_bytes = 0;  ///< How much of the host's arena is resident already.
  /// The graph runs again and again, so the blocks that it never uses are the first to leave.
  bool is_loop = false;
};

/// Walks the order and produces the plan, a window at a time. Each task must fit in its memory, and
/// each block in the host's; then planning cannot fail.
class StepPlanner {
 public:
  explicit StepPlanner(const Problem& problem);

  /// The next window, valid until the next call; null after the last.
  const Window* next_window();
  /// Whether the last window has been handed out.
  bool finished() const { return position_ == problem_.order.size(); }

  /// Where the blocks are once the windows so far have run.
  std::vector<Location> locations() const;
  std::uint64_t high_water(MemoryId memory) const { return spaces_[index(memory)].high_water(); }

 private:
  struct Copy {
    AddressSpace::Handle slot = {};
    NextUse next_here = dead;  ///< On a device: when one of its own tasks next wants the block.
    bool placed = false;
    bool valid = false;  ///< Not until the step that fills a new slot has been planned.

    std::uint64_t address() const { return AddressSpace::address_of(slot); }
  };

  void plan_next_task();
  bool place_operands(std::span<const Operand> operands, MemoryId memory);
  bool place(BlockId block, MemoryId memory);
  void fill(BlockId block, MemoryId memory);
  void move(BlockId block, MemoryId from, MemoryId to);
  void after_use(const Operand& operand, MemoryId memory, std::size_t cursor);
  void evict(BlockId block, MemoryId memory);
  AddressSpace::Evict evictor(MemoryId memory);
  /// The valid copy outside `memory` that is quickest to fetch from there.
  std::optional<MemoryId> other_copy(BlockId block, MemoryId memory);

  Copy& copy(BlockId block, MemoryId memory) {
    return copies_[index(block) * spaces_.size() + index(memory)];
  }

  Problem problem_;
  Liveness liveness_;
  std::vector<NextUse> next_local_uses_;  ///< Per operand, if there are devices.
  std::vector<std::uint64_t> sent_;       ///< Per memory: the moves out of it so far.
  std::vector<NextUse> next_use_;         ///< Per block.
  std::vector<AddressSpace> spaces_;
  std::vector<Copy> copies_;
  WindowBuilder builder_;
  std::vector<std::uint64_t> addresses_;
  NextUse position_ = 0;
  std::size_t operand_cursor_ = 0;
};

}  // namespace outcore
