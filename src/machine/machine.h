/// The machine as the planner sees it: a plain value.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "machine/hardware.h"
#include "support/units.h"

namespace outcore {

/// The disk and each device have a link to the host. Devices may have links to each other.
enum class MemoryId : std::uint8_t { disk = 0, host = 1, first_device = 2 };

constexpr bool is_device(MemoryId id) { return id >= MemoryId::first_device; }
constexpr std::size_t device_number(MemoryId id) {
  return index(id) - index(MemoryId::first_device);
}

/// What a run may use of a memory.
struct Memory {
  std::uint64_t capacity = 0;  ///< Bytes for blocks.
  int workers = 0;             ///< The tasks that may run in it at once.

  bool operator==(const Memory&) const = default;
};

constexpr Memory disk_memory{std::uint64_t{1} << 62, 0};
/// While one of a GPU's queues waits for the host, the other keeps it busy.
constexpr int gpu_queues = 2;

/// One rank. All are alike.
struct Machine {
  std::vector<Memory> memories;  ///< By `MemoryId`.
  Hardware hardware;             ///< Its GPUs are the devices.
  bool emulated = false;         ///< The devices are made of the host's cores and memory.
  bool host_helps = false;       ///< The host may take tasks that a device could run.

  const Memory& operator[](MemoryId id) const { return memories[index(id)]; }
  std::size_t devices() const { return hardware.gpus.size(); }
  int ranks() const { return hardware.cluster.nodes; }
  static MemoryId device(std::size_t number) {
    return static_cast<MemoryId>(index(MemoryId::first_device) + number);
  }

  /// Bytes a second, or 0 where there is no link.
  double link_rate(MemoryId from, MemoryId to) const {
    if (from == to) return 0;
    if (from == MemoryId::host) {
      return is_device(to) ? hardware.gpus[device_number(to)].upload_rate
                           : hardware.disk.write_rate;
    }
    if (to == MemoryId::host) {
      return is_device(from) ? hardware.gpus[device_number(from)].download_rate
                             : hardware.disk.read_rate;
    }
    if (!is_device(from) || !is_device(to)) return 0;
    return hardware.links[device_number(from)][device_number(to)];
  }

  bool operator==(const Machine&) const = default;
};

}  // namespace outcore
