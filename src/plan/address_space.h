/// Pass 4: addresses in one memory, and whom to evict for them.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "plan/liveness.h"

namespace outcore {

/// The layout of one arena at the present point of the plan.
///
/// A slot that was just used is *warm*, even if its block is dead, until `prefetch_bytes` more have
/// been allocated. Warm slots are taken last. So the step that fills a slot waits only for steps
/// well before it, and runs ahead of the tasks.
///
/// The blocks of swept arrays have a `Haste` above zero, and leave before all others, the hastiest
/// first. So the same ones stay from sweep to sweep, whatever graphs the sweeps are made of.
class AddressSpace {
 public:
  using Haste = std::uint32_t;

 private:
  enum class State : std::uint8_t { free, locked, warm, cold };

  struct Slot {
    std::uint64_t bytes = 0;
    State state = State::free;
    BlockId block{};
    Haste haste = 0;
    NextUse next = dead;
    std::uint64_t released_at = 0;  ///< The value of `allocated_` then.
    std::list<std::uint64_t>::iterator in_warm = {};
  };
  using Slots = std::map<std::uint64_t, Slot>;
  using Iterator = Slots::iterator;

 public:
  /// Names a block's slot until the block is evicted or dead.
  using Handle = Iterator;
  static std::uint64_t address_of(Handle slot) { return slot->first; }

  /// Must save the block if this is its only copy. The space is freed afterwards.
  using Evict = std::function<void(BlockId)>;

  /// With `avoid_eviction`, warm dead slots are reused before any live block is evicted.
  AddressSpace(std::uint64_t capacity, std::uint64_t prefetch_bytes, bool avoid_eviction);

  /// Records a block that an earlier plan left here.
  Handle adopt(BlockId block, std::uint64_t address, std::uint64_t bytes, NextUse next,
               Haste haste = 0);

  /// Moves on to the task at `position`.
  void advance(NextUse position);
  /// Returns a locked slot, or none if locked slots leave no gap that is large enough.
  std::optional<Handle> allocate(BlockId block, std::uint64_t bytes, const Evict& evict,
                                 Haste haste = 0);
  /// Keeps a slot from being evicted until it is released.
  void lock(Handle slot);
  /// Marks a slot as just used, and says when its contents are next wanted.
  void release(Handle slot, NextUse next);
  /// Says when its contents are next wanted, after a use of another copy.
  void reschedule(Handle slot, NextUse next);
  /// Empties the whole space, locked slots too.
  void evict_all(const Evict& evict);

  /// The bytes of all slots that are not free.
  std::uint64_t held() const { return held_; }
  /// One past the highest address ever used.
  std::uint64_t high_water() const { return high_water_; }

 private:
  std::optional<Iterator> find_hole(std::uint64_t bytes);
  bool make_hole(std::uint64_t bytes, const Evict& evict);
  bool cool_a_swept_slot();
  bool clear_cheapest_range(std::uint64_t bytes, const Evict& evict);
  double eviction_cost(const Slot& slot) const;
  std::uint64_t with_free_neighbours(Iterator slot);

  Iterator carve(Iterator hole, std::uint64_t address, std::uint64_t bytes);
  void unlist(Iterator slot);
  void cool(Iterator slot);
  /// Returns the hole that the slot has become part of.
  Iterator vacate(Iterator slot, const Evict& evict);

  std::uint64_t prefetch_bytes_;
  bool avoid_eviction_;
  Slots slots_;                                               ///< They cover the whole capacity.
  std::set<std::pair<std::uint64_t, std::uint64_t>> holes_;   ///< Bytes, address.
  std::set<std::tuple<Haste, NextUse, std::uint64_t>> cold_;  ///< The last is the address.
  std::list<std::uint64_t> warm_;                             ///< Addresses, oldest first.
  std::list<std::uint64_t> spare_nodes_;  ///< For `warm_`, which changes at every task.
  std::uint64_t allocated_ = 0;
  std::uint64_t checked_ = 0;  ///< The value of `allocated_` when warm slots were last cooled.
  std::uint64_t held_ = 0;
  std::uint64_t warm_swept_ = 0;  ///< Bytes.
  std::uint64_t high_water_ = 0;
  NextUse now_ = 0;
};

}  // namespace outcore
