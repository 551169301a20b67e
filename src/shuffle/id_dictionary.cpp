#include "shuffle/id_dictionary.h"

#include <algorithm>
#include <atomic>
#include <bit>

#include "outcore/error.h"
#include "support/split_mix.h"
#include "support/units.h"

namespace outcore {
namespace {

std::uint64_t slots_for(const IdCensus& census) { return census.most_vertices() / 4 * 5 + 256; }

[[noreturn]] void overflow() {
  throw Error(ErrorKind::failed, "the edge list has far more vertices than a sample of it showed");
}

}  // namespace

std::uint64_t IdDictionary::capacity_for(const IdCensus& census) {
  return census.most_vertices() / 16 * 17 + 128;
}

std::uint64_t IdDictionary::bytes_for(const IdCensus& census) { return 12 * slots_for(census); }

IdDictionary::IdDictionary(const IdCensus& census, bool is_signed, std::span<std::byte> memory)
    : flip_(is_signed ? IdCensus::sign : 0), least_(census.range(is_signed).least) {
  const std::uint64_t words = (census.range(is_signed).most - least_) / 64 + 1;
  is_bitmap_ = words <= slots_for(census);
  const std::uint64_t slots = std::min(words, slots_for(census));
  slots_ = {reinterpret_cast<std::uint64_t*>(memory.data()), slots};
  numbers_ = {reinterpret_cast<std::uint32_t*>(slots_.data() + slots), slots};
  std::fill(slots_.begin(), slots_.end(), 0);
}

std::size_t IdDictionary::home_of(std::uint64_t offset) const {
  return (scramble(offset) >> 32U) * slots_.size() >> 32U;
}

std::size_t IdDictionary::slot_of(std::uint64_t offset) const {
  std::size_t slot = home_of(offset);
  while (slots_[slot] != offset) slot = slot + 1 == slots_.size() ? 0 : slot + 1;
  return slot;
}

void IdDictionary::insert(std::uint64_t id) {
  constexpr auto relaxed = std::memory_order_relaxed;
  const std::uint64_t offset = offset_of(id);
  if (is_bitmap_) {
    const std::atomic_ref word(slots_[offset / 64]);
    const std::uint64_t bit = std::uint64_t{1} << offset % 64;
    if ((word.load(relaxed) & bit) == 0) word.fetch_or(bit, relaxed);
    return;
  }
  if (offset == 0) return;
  for (std::size_t slot = home_of(offset), tried = 0; tried < slots_.size(); ++tried) {
    const std::atomic_ref held(slots_[slot]);
    std::uint64_t seen = held.load(relaxed);
    if ((seen == 0 && held.compare_exchange_strong(seen, offset, relaxed)) || seen == offset)
      return;
    slot = slot + 1 == slots_.size() ? 0 : slot + 1;
  }
  overflow();
}

std::uint64_t IdDictionary::finish(std::span<std::uint64_t> ids) {
  std::uint64_t count = 0;
  const auto list = [&](std::uint64_t offset) {
    if (count == ids.size()) overflow();
    ids[count++] = offset;
  };
  if (!is_bitmap_) list(0);
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
    if (is_bitmap_) {
      numbers_[slot] = static_cast<std::uint32_t>(count);
      for (std::uint64_t bits = slots_[slot]; bits != 0; bits &= bits - 1) {
        list(64 * slot + std::countr_zero(bits));
      }
    } else if (slots_[slot] != 0) {
      list(slots_[slot]);
    }
  }
  if (!is_bitmap_) {
    std::sort(ids.data(), ids.data() + count);
    for (std::uint64_t n = 1; n < count; ++n)
      numbers_[slot_of(ids[n])] = static_cast<std::uint32_t>(n);
  }
  for (std::uint64_t& id : ids.first(count)) id = (id + least_) ^ flip_;
  return count;
}

void IdDictionary::translate(std::span<std::uint64_t> ids) const {
  if (!is_bitmap_) {
    for (const std::uint64_t id : ids) __builtin_prefetch(&slots_[home_of(offset_of(id))]);
  }
  for (std::uint64_t& id : ids) {
    const std::uint64_t offset = offset_of(id);
    if (is_bitmap_) {
      const std::uint64_t below = (std::uint64_t{1} << offset % 64) - 1;
      id = numbers_[offset / 64] + std::popcount(slots_[offset / 64] & below);
    } else {
      id = offset == 0 ? 0 : numbers_[slot_of(offset)];
    }
  }
}

}  // namespace outcore
