#include "backends/cpu/emulated_device.h"

#include <algorithm>
#include <chrono>
#include <thread>

namespace outcore {

void EmulatedDevice::reserve(std::uint64_t bytes) { arena_ = Arena(bytes); }

void EmulatedDevice::upload(std::span<const std::byte> from, std::byte* to) {
  const std::chrono::duration<double> on_link(static_cast<double>(from.size()) / speed_);
  const auto arrival = std::chrono::steady_clock::now() + on_link;
  std::copy(from.begin(), from.end(), to);
  std::this_thread::sleep_until(arrival);
}

void EmulatedDevice::download(const std::byte* from, std::span<std::byte> to) {
  upload({from, to.size()}, to.data());
}

void EmulatedDevice::fill(int /*queue*/, std::span<std::byte> bytes, std::byte value) {
  std::fill(bytes.begin(), bytes.end(), value);
}

void EmulatedDevice::launch(int /*queue*/, const TaskInfo& task, const detail::Call& call) {
  task.host_kernel->run(*task.host_kernel, call);
}

}  // namespace outcore
