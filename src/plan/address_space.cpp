#include "plan/address_space.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace outcore {

AddressSpace::AddressSpace(std::uint64_t capacity, std::uint64_t prefetch_bytes,
                           bool avoid_eviction)
    : prefetch_bytes_(prefetch_bytes), avoid_eviction_(avoid_eviction) {
  slots_.emplace(0, Slot{.bytes = capacity});
  holes_.emplace(capacity, 0);
}

AddressSpace::Handle AddressSpace::adopt(BlockId block, std::uint64_t address, std::uint64_t bytes,
                                         NextUse next, Haste haste) {
  const auto slot = carve(std::prev(slots_.upper_bound(address)), address, bytes);
  slot->second.block = block;
  slot->second.haste = haste;
  slot->second.next = next;
  cool(slot);
  return slot;
}

void AddressSpace::advance(NextUse position) {
  now_ = position;
  if (std::exchange(checked_, allocated_) == allocated_ && prefetch_bytes_ > 0) return;
  while (!warm_.empty()) {
    const auto oldest = slots_.find(warm_.front());
    if (oldest->second.released_at + prefetch_bytes_ > allocated_) break;
    cool(oldest);
  }
}

std::optional<AddressSpace::Handle> AddressSpace::allocate(BlockId block, std::uint64_t bytes,
                                                           const Evict& evict, Haste haste) {
  if (!find_hole(bytes) && !make_hole(bytes, evict)) return std::nullopt;
  const Iterator hole = *find_hole(bytes);
  const auto slot = carve(hole, hole->first, bytes);
  slot->second.block = block;
  slot->second.haste = haste;
  allocated_ += bytes;
  return slot;
}

void AddressSpace::lock(Handle slot) { unlist(slot); }

void AddressSpace::release(Handle slot, NextUse next) {
  unlist(slot);
  if (spare_nodes_.empty()) spare_nodes_.emplace_back();
  const auto node = spare_nodes_.begin();
  *node = slot->first;
  warm_.splice(warm_.end(), spare_nodes_, node);
  Slot& used = slot->second;
  used = {used.bytes, State::warm, used.block, used.haste, next, allocated_, node};
  if (used.haste > 0) warm_swept_ += used.bytes;
}

void AddressSpace::reschedule(Handle slot, NextUse next) {
  const bool cold = slot->second.state == State::cold;
  if (cold) unlist(slot);
  slot->second.next = next;
  if (cold) cool(slot);
}

void AddressSpace::evict_all(const Evict& evict) {
  for (auto slot = slots_.begin(); slot != slots_.end(); ++slot) {
    if (slot->second.state != State::free) slot = vacate(slot, evict);
  }
}

std::optional<AddressSpace::Iterator> AddressSpace::find_hole(std::uint64_t bytes) {
  const auto best_fit = holes_.lower_bound({bytes, 0});
  if (best_fit == holes_.end()) return std::nullopt;
  return slots_.find(best_fit->second);
}

bool AddressSpace::make_hole(std::uint64_t bytes, const Evict& evict) {
  if (avoid_eviction_) {
    for (auto it = warm_.begin(); it != warm_.end() && !find_hole(bytes);) {
      const auto slot = slots_.find(*it++);
      if (slot->second.next == dead) cool(slot);
    }
  }
  // Belady's rule, for as long as it promises a hole of this size at a fair price.
  std::uint64_t evicted = 0;
  while (!find_hole(bytes)) {
    if ((cold_.empty() || std::get<0>(*cold_.rbegin()) == 0) && cool_a_swept_slot()) continue;
    if (cold_.empty()) {
      if (warm_.empty()) return false;
      for (std::size_t n = (warm_.size() + 1) / 2; n > 0; --n) cool(slots_.find(warm_.front()));
      continue;
    }
    const auto victim = slots_.find(std::get<2>(*cold_.rbegin()));
    evicted += victim->second.bytes;
    if (evicted > bytes && with_free_neighbours(victim) < bytes) {
      return clear_cheapest_range(bytes, evict);
    }
    vacate(victim, evict);
  }
  return true;
}

/// A shorter read-ahead costs less than evicting a block that has to be written.
bool AddressSpace::cool_a_swept_slot() {
  if (warm_swept_ <= prefetch_bytes_ / 4) return false;
  cool(slots_.find(*std::find_if(warm_.begin(), warm_.end(), [this](std::uint64_t address) {
    return slots_.at(address).haste > 0;
  })));
  return true;
}

bool AddressSpace::clear_cheapest_range(std::uint64_t bytes, const Evict& evict) {
  double best_cost = std::numeric_limits<double>::infinity();
  std::optional<std::uint64_t> best;
  auto first = slots_.begin();
  std::uint64_t covered = 0;
  double cost = 0;
  for (auto last = slots_.begin(); last != slots_.end(); ++last) {
    if (last->second.state == State::locked) {
      first = std::next(last);
      covered = 0;
      cost = 0;
      continue;
    }
    covered += last->second.bytes;
    cost += eviction_cost(last->second);
    for (; covered - first->second.bytes >= bytes; ++first) {
      covered -= first->second.bytes;
      cost -= eviction_cost(first->second);
    }
    if (covered >= bytes && cost < best_cost) {
      best_cost = cost;
      best = first->first;
    }
  }
  if (!best) return false;
  for (auto slot = slots_.find(*best); slot != slots_.end() && slot->first < *best + bytes;
       ++slot) {
    if (slot->second.state != State::free) slot = vacate(slot, evict);
  }
  return true;
}

double AddressSpace::eviction_cost(const Slot& slot) const {
  if (slot.state == State::free) return 0;
  // Reusing a warm slot stalls the move, which is as bad as evicting a block that is wanted soon.
  constexpr double soon = 256;
  if (slot.haste > 0) {
    constexpr double below_any_other = 0x1p-40;
    const double stall = slot.state == State::warm ? 4 : 0;
    return static_cast<double>(slot.bytes) * below_any_other * (stall + 2 - slot.haste * 0x1p-31);
  }
  const double stall = slot.state == State::warm ? 1 / soon : 0;
  const double reload = slot.next == dead ? 0 : 1 / (1.0 + slot.next - std::min(now_, slot.next));
  return static_cast<double>(slot.bytes) * (stall + reload);
}

std::uint64_t AddressSpace::with_free_neighbours(Iterator slot) {
  const auto if_free = [](Iterator it) {
    return it->second.state == State::free ? it->second.bytes : 0;
  };
  return slot->second.bytes + (slot == slots_.begin() ? 0 : if_free(std::prev(slot))) +
         (std::next(slot) == slots_.end() ? 0 : if_free(std::next(slot)));
}

AddressSpace::Iterator AddressSpace::carve(Iterator hole, std::uint64_t address,
                                           std::uint64_t bytes) {
  const std::uint64_t begin = hole->first;
  const std::uint64_t end = begin + hole->second.bytes;
  unlist(hole);
  const auto leave_hole = [&](std::uint64_t from, std::uint64_t to) {
    if (from == to) return;
    slots_.insert_or_assign(from, Slot{.bytes = to - from});
    holes_.emplace(to - from, from);
  };
  leave_hole(begin, address);
  leave_hole(address + bytes, end);
  held_ += bytes;
  high_water_ = std::max(high_water_, address + bytes);
  return slots_.insert_or_assign(hole, address, Slot{.bytes = bytes, .state = State::locked});
}

void AddressSpace::unlist(Iterator slot) {
  if (slot->second.state == State::free) holes_.erase({slot->second.bytes, slot->first});
  if (slot->second.state == State::warm) {
    spare_nodes_.splice(spare_nodes_.begin(), warm_, slot->second.in_warm);
    if (slot->second.haste > 0) warm_swept_ -= slot->second.bytes;
  }
  if (slot->second.state == State::cold)
    cold_.erase({slot->second.haste, slot->second.next, slot->first});
  slot->second.state = State::locked;
}

void AddressSpace::cool(Iterator slot) {
  if (slot->second.next == dead) {
    vacate(slot, {});
    return;
  }
  unlist(slot);
  slot->second.state = State::cold;
  cold_.emplace(slot->second.haste, slot->second.next, slot->first);
}

AddressSpace::Iterator AddressSpace::vacate(Iterator slot, const Evict& evict) {
  if (slot->second.next != dead) evict(slot->second.block);
  held_ -= slot->second.bytes;
  unlist(slot);
  if (const auto after = std::next(slot);
      after != slots_.end() && after->second.state == State::free) {
    unlist(after);
    slot->second.bytes += after->second.bytes;
    slots_.erase(after);
  }
  if (slot != slots_.begin() && std::prev(slot)->second.state == State::free) {
    const auto before = std::prev(slot);
    unlist(before);
    before->second.bytes += slot->second.bytes;
    slots_.erase(slot);
    slot = before;
  }
  slot->second = Slot{.bytes = slot->second.bytes};
  holes_.emplace(slot->second.bytes, slot->first);
  return slot;
}

}  // namespace outcore
