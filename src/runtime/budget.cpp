#include "runtime/budget.h"

#include <algorithm>
#include <cmath>

#include "plan/lanes.h"
#include "plan/summary.h"

namespace outcore {
namespace {

std::uint64_t emulated_count(const Budget& budget) {
  return budget.machine.emulated ? budget.devices.size() : 0;
}

/// One window for the whole graph.
std::uint64_t entries_for_all(const Demand& demand) {
  return 16 * (demand.tasks + demand.operands) + 64;
}
std::uint64_t least_window_entries(const Demand& demand) {
  return std::min<std::uint64_t>(entries_for_all(demand), 8 * kib);
}

/// Each rank simulates them all.
std::uint64_t entry_bytes(const Budget& budget) {
  return bytes_per_window_entry * budget.machine.ranks();
}

/// For the shares of all ranks, and their simulation.
std::uint64_t division_bytes(const Demand& demand, std::uint64_t ranks, std::uint64_t memories) {
  if (ranks == 1) return 0;
  const std::uint64_t repeated = (ranks - 1) * demand.for_host;
  const std::uint64_t messages =
      std::min(demand.operands + repeated, (ranks - 1) * (demand.changes + demand.blocks));
  const std::uint64_t held = std::min(ranks * demand.blocks, demand.blocks + messages);
  return 150 * (demand.tasks + repeated + 2 * messages) + 24 * demand.operands +
         demand.blocks * (64 + ranks * (48 + 24 * memories)) + 200 * held * (memories - 1) +
         ranks * 16 * kib;
}

/// For lineages, what is left of the graph with its restores, and the manifests.
std::uint64_t checkpoint_bytes(const Demand& demand) {
  return 130 * demand.tasks + 64 * demand.operands + 600 * demand.blocks;
}

std::uint64_t least_plan_bytes(const Budget& budget, const Demand& demand) {
  return budget.planning(demand) + least_window_entries(demand) * entry_bytes(budget);
}

/// What is needed beside the base and the host's arena, with one worker.
std::uint64_t fixed_bytes(const Budget& budget, const Demand& demand) {
  const std::uint64_t emulated = emulated_count(budget);
  return least_plan_bytes(budget, demand) +
         (1 + emulated) * (budget.per_thread + demand.per_worker) + emulated * demand.device_task;
}

/// The most that a device's arena may take.
std::uint64_t device_room(const Budget& budget, const DeviceLimit& device) {
  const std::uint64_t cap = budget.device_memory.value_or(device.taken + device.free);
  return round_down(std::min(device.free, cap - std::min(cap, device.taken)), page_bytes);
}

/// The threads that each I/O lane should have beyond its usual ones. By Little's law a disk needs
/// its rate times its latency under way, and more threads copy and convert meanwhile. Whatever the
/// disk, many workers need many threads to feed them; and few workers leave no cores for more.
std::uint64_t wanted_io_threads(const Disk& disk, std::uint64_t workers) {
  constexpr double request_bytes = 128 * kib;
  constexpr double most = 64;
  const double waiting = disk.read_rate * disk.latency / request_bytes;
  const double copying =
      std::max(disk.read_rate / disk.direct_cpu_rate, disk.write_rate / disk.cached_cpu_rate);
  const auto cores = static_cast<double>(workers);
  const double wanted = std::min({most, cores, std::max(cores / 4, 2 * (waiting + copying))});
  return static_cast<std::uint64_t>(std::max(0.0, std::ceil(wanted) - scratch_threads));
}

}  // namespace

std::uint64_t Budget::planning(const Demand& demand) const {
  // A window closes only between tasks, so it may run over by the steps of one.
  const std::uint64_t overrun =
      16 * std::max(demand.most_operands, io_task_tiles + 2) * entry_bytes(*this);
  return demand.other_bytes + overrun +
         planning_bytes(demand.tasks, demand.operands, demand.blocks, 2 + devices.size()) +
         division_bytes(demand, machine.ranks(), 2 + devices.size()) +
         (has_checkpoints ? checkpoint_bytes(demand) : 0);
}

Needs Budget::needs(const Demand& demand) const {
  const std::uint64_t fixed = fixed_bytes(*this, demand);
  const std::uint64_t with_grown_io = (fixed + io_task_floor) / 2 * 3;
  Needs needs{.least_memory =
                  round_up(base + std::max(fixed + demand.host_task, with_grown_io), mib)};
  for (const DeviceLimit& device : devices) {
    needs.least_device_memory =
        std::max(needs.least_device_memory, device.taken + demand.device_task);
    needs.fits_devices = needs.fits_devices && demand.device_task <= device_room(*this, device);
  }
  needs.fits = needs.fits_devices && needs.least_memory <= memory &&
               least_plan_bytes(*this, demand) <= real_room;
  if (!needs.fits) return needs;

  const Machine laid_out = layout(demand).machine;
  needs.host_room = needs.task_room = laid_out[MemoryId::host].capacity;
  needs.task_memories = machine.ranks() * std::max(1, static_cast<int>(devices.size()));
  needs.task_workers = laid_out.memories.back().workers;
  for (std::size_t device = 0; device < devices.size(); ++device) {
    needs.task_room = std::min(needs.task_room, laid_out[Machine::device(device)].capacity);
  }
  return needs;
}

Layout Budget::layout(const Demand& demand) const {
  std::uint64_t spare = memory - base - fixed_bytes(*this, demand) - demand.host_task;
  const auto take = [&spare](std::uint64_t units, std::uint64_t unit_bytes, std::uint64_t share) {
    units = std::min(units, spare / share / unit_bytes);
    spare -= units * unit_bytes;
    return units;
  };
  const std::uint64_t more_workers =
      take(static_cast<std::uint64_t>(threads) - 1, per_thread + demand.per_worker, 3);
  // One more thread in each of the two lanes has its stack, and a file's thread what its reader
  // holds.
  constexpr std::uint64_t reader_bytes = 3 * mib / 2;
  const std::uint64_t more_io_threads =
      take(wanted_io_threads(machine.hardware.disk, 1 + more_workers),
           2 * per_thread + reader_bytes, 32);
  const std::uint64_t wanted_entries = std::min(
      std::min(entries_for_all(demand), most_window_entries) - least_window_entries(demand),
      (real_room - least_plan_bytes(*this, demand)) / entry_bytes(*this));
  const std::uint64_t more_entries = take(wanted_entries, entry_bytes(*this), 32);
  // Headroom lets later graphs of a like size keep this layout, and so the resident blocks.
  const std::uint64_t headroom = take(16 * mib, 1, 128);

  Layout layout{.machine = machine,
                .planning = planning(demand) + headroom,
                .per_worker = demand.per_worker,
                .window_entries = least_window_entries(demand) + more_entries,
                .outside_arenas =
                    memory - spare - demand.host_task - emulated_count(*this) * demand.device_task};
  spare = std::min(spare, most_spare);
  layout.machine.memories = {{disk_memory.capacity, static_cast<int>(more_io_threads)}, {}};
  const std::uint64_t share = round_down(spare / (devices.size() + 1), page_bytes);
  for (const DeviceLimit& device : devices) {
    const std::uint64_t room = device_room(*this, device);
    const std::uint64_t emulated = std::min(room, demand.device_task + share);
    layout.machine.memories.push_back(machine.emulated ? Memory{emulated, 1}
                                                       : Memory{room, gpu_queues});
    if (machine.emulated) spare -= emulated - demand.device_task;
  }
  layout.machine.memories[index(MemoryId::host)] = {
      round_down(demand.host_task + spare, page_bytes), 1 + static_cast<int>(more_workers)};
  return layout;
}

bool Budget::admits(const Layout& layout, const Demand& demand) const {
  const Machine& present = layout.machine;
  bool fits = !present.memories.empty() && planning(demand) <= layout.planning &&
              demand.per_worker <= layout.per_worker &&
              demand.host_task <= present[MemoryId::host].capacity;
  for (std::size_t device = 0; fits && device < devices.size(); ++device) {
    fits = demand.device_task <= present[Machine::device(device)].capacity;
  }
  return fits;
}

}  // namespace outcore
