/// What a plan will cost, and what a run did.
#pragma once

#include <cstdint>

namespace outcore {

/// Bytes moved. Disk traffic includes the input and output files.
struct Traffic {
  std::uint64_t disk_read = 0;
  std::uint64_t disk_write = 0;
  std::uint64_t to_device = 0;
  std::uint64_t from_device = 0;
  std::uint64_t between_devices = 0;
  std::uint64_t between_ranks = 0;

  bool operator==(const Traffic&) const = default;
  Traffic& operator+=(const Traffic& more) {
    disk_read += more.disk_read;
    disk_write += more.disk_write;
    to_device += more.to_device;
    from_device += more.from_device;
    between_devices += more.between_devices;
    between_ranks += more.between_ranks;
    return *this;
  }
};

/// The cost of one plan, or the totals of a runtime. Traffic is summed over the ranks, and sizes
/// are the largest rank's.
struct Statistics {
  std::uint64_t tasks = 0;
  Traffic traffic;
  std::uint64_t scratch_bytes = 0;
  /// Planned: an upper bound. Measured: the peak resident size of the process.
  std::uint64_t peak_bytes = 0;
  int workers = 0;
  double plan_seconds = 0;
  double stall_seconds = 0;  ///< How long the average worker had no task.
  /// Set when a text file is read or written, whose traffic cannot be known ahead.
  bool estimated = false;
  /// Planned: the most that is taken on any device.
  std::uint64_t device_peak_bytes = 0;
  /// Planned, by the simulator: `Plan::run`, and the planning and starting of GPUs before it.
  double predicted_seconds = 0;  ///< NaN if a task has no cost, as `stall_seconds` then is.
  double predicted_setup_seconds = 0;
  /// Measured: whether the run went on from a checkpoint, and those that it has written.
  bool resumed = false;
  std::uint64_t checkpoints = 0;
  std::uint64_t checkpoint_bytes = 0;
  double checkpoint_seconds = 0;

  double predicted_total() const { return predicted_setup_seconds + predicted_seconds; }
};

}  // namespace outcore
