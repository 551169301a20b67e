#pragma once

#include "backends/cpu/arena.h"
#include "run/backend.h"

namespace outcore {

/// A device made of host memory and a CPU thread. It runs the CPU kernels of the tasks that a GPU
/// would run, so plans for devices are exercised on any machine and give the host's bits.
class EmulatedDevice final : public Device {
 public:
  /// Each copy takes at least as long as it would on a link of this speed.
  explicit EmulatedDevice(double link_bytes_per_second) : speed_(link_bytes_per_second) {}

  void reserve(std::uint64_t bytes) override;
  std::byte* arena() override { return arena_.data(); }
  void pin(std::span<std::byte> /*host*/) override {}
  void upload(std::span<const std::byte> from, std::byte* to) override;
  void download(const std::byte* from, std::span<std::byte> to) override;
  void fill(int queue, std::span<std::byte> bytes, std::byte value) override;
  void launch(int queue, const TaskInfo& task, const detail::Call& call) override;

 private:
  double speed_;
  Arena arena_;
};

}  // namespace outcore
