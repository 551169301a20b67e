/// The machine as the planner sees it: a plain value.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

namespace outcore {

/// Memories form a star: the disk and each device have one link, to the host.
enum class MemoryId : std::uint8_t { disk = 0, host = 1, first_device = 2 };

/// The position of any strong id in its table.
template <class Id>
constexpr std::size_t index(Id id) {
  return static_cast<std::size_t>(id);
}

constexpr bool is_device(MemoryId id) { return id >= MemoryId::first_device; }

constexpr std::uint64_t kib = 1024;
constexpr std::uint64_t mib = kib * kib;
constexpr std::uint64_t gib = mib * kib;

/// Blocks start and end on multiples of this in every memory, as direct I/O requires.
constexpr std::uint64_t page_bytes = 4 * kib;

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t unit) {
  return (value + unit - 1) / unit * unit;
}
constexpr std::uint64_t round_down(std::uint64_t value, std::uint64_t unit) {
  return value / unit * unit;
}

/// A memory, the link that joins it to the host, and the processor that computes in it. Speeds
/// only weigh choices and progress: a wrong one never makes a plan wrong.
struct Memory {
  std::uint64_t capacity = 0;  ///< Bytes for blocks.
  double link_bytes_per_second = 0;
  int workers = 0;
  double flops_per_worker = 0;

  bool operator==(const Memory&) const = default;
};

/// Nominal figures for each kind of memory.
constexpr Memory disk_memory() { return {std::uint64_t{1} << 62, 1e9, 0, 0}; }
constexpr Memory host_memory(std::uint64_t capacity, int workers) {
  return {capacity, 0, workers, 30e9};
}
constexpr Memory emulated_memory(std::uint64_t capacity) { return {capacity, 25e9, 1, 30e9}; }
constexpr Memory gpu_memory(std::uint64_t capacity) { return {capacity, 25e9, 2, 5e12}; }

struct Machine {
  std::vector<Memory> memories;  ///< By `MemoryId`.

  const Memory& operator[](MemoryId id) const { return memories[index(id)]; }
  std::size_t devices() const { return memories.size() - index(MemoryId::first_device); }
  static MemoryId device(std::size_t number) {
    return static_cast<MemoryId>(index(MemoryId::first_device) + number);
  }

  bool operator==(const Machine&) const = default;
};

}  // namespace outcore
