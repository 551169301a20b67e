#include "plan/traffic_estimate.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace outcore {
namespace {

class Cache {
 public:
  Cache(const BlockTable& blocks, std::uint64_t capacity)
      : blocks_(blocks), capacity_(capacity), states_(blocks.size()) {}

  std::uint64_t moved() const { return moved_; }

  void use(const Operand& operand, NextUse now) {
    State& state = states_[index(operand.block)];
    if (!state.resident) {
      used_ += blocks_[operand.block].bytes;
      if (needs_contents(operand.mode)) moved_ += blocks_[operand.block].bytes;
      ++residents_;
    }
    state = {now, true, state.dirty || changes_contents(operand.mode)};
  }

  void make_room() {
    while (used_ > capacity_ && !heap_.empty()) {
      std::pop_heap(heap_.begin(), heap_.end());
      const Entry victim = heap_.back();
      heap_.pop_back();
      if (!is_current(victim)) continue;
      if (states_[index(victim.second)].dirty) moved_ += blocks_[victim.second].bytes;
      drop(victim.second);
    }
  }

  void release(BlockId block, NextUse next) {
    State& state = states_[index(block)];
    if (!state.resident) return;
    if (next == dead) return drop(block);
    state.next = next;
    heap_.emplace_back(next, block);
    std::push_heap(heap_.begin(), heap_.end());
    if (heap_.size() > 4 * residents_ + 64) {
      std::erase_if(heap_, [this](const Entry& entry) { return !is_current(entry); });
      std::make_heap(heap_.begin(), heap_.end());
    }
  }

 private:
  struct State {
    NextUse next = 0;
    bool resident = false;
    bool dirty = false;
  };
  using Entry = std::pair<NextUse, BlockId>;

  bool is_current(const Entry& entry) const {
    const State& state = states_[index(entry.second)];
    return state.resident && state.next == entry.first;
  }

  void drop(BlockId block) {
    states_[index(block)] = {};
    used_ -= blocks_[block].bytes;
    --residents_;
  }

  const BlockTable& blocks_;
  std::uint64_t capacity_;
  std::vector<State> states_;
  std::vector<Entry> heap_;  ///< Outdated entries stay until they surface or outnumber the rest.
  std::size_t residents_ = 0;
  std::uint64_t used_ = 0;
  std::uint64_t moved_ = 0;
};

}  // namespace

std::uint64_t estimate_traffic(const TaskGraph& graph, std::span<const TaskId> order,
                               const Liveness& liveness, std::uint64_t capacity) {
  Cache cache(graph.blocks, capacity);
  auto next = liveness.after_operand.begin();
  for (const TaskId task : order) {
    // No heap entry says `dead`, so the task's own blocks cannot be evicted.
    for (const Operand& operand : graph.operands(task)) cache.use(operand, dead);
    cache.make_room();
    for (const Operand& operand : graph.operands(task)) cache.release(operand.block, *next++);
  }
  return cache.moved();
}

}  // namespace outcore
