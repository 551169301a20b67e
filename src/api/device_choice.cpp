#include "api/device_choice.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <numeric>

#include "backends/cpu/emulated_device.h"
#include "outcore/error.h"

namespace outcore {
namespace {

using Kind = DeviceChoice::Kind;

constexpr int most_devices = 64;

/// None unless `text` is a list of distinct numbers with commas between them.
std::vector<int> parse_numbers(std::string_view text) {
  std::vector<int> numbers;
  for (const char* next = text.begin();;) {
    int number = -1;
    const char* end = std::from_chars(next, text.end(), number).ptr;
    if (number < 0 || number > most_devices ||
        std::find(numbers.begin(), numbers.end(), number) != numbers.end()) {
      return {};
    }
    numbers.push_back(number);
    if (end == text.end()) return numbers;
    if (*end != ',') return {};
    next = end + 1;
  }
}

Devices open_gpus(std::vector<int> ordinals, std::uint64_t memory) {
  if (!has_gpu_driver()) {
    throw Error(ErrorKind::bad_input, "no CUDA GPU was found: no NVIDIA driver is running");
  }
  if (memory <= cuda_host_bytes) {
    constexpr std::uint64_t suggested = 2 * gib;
    throw BudgetError(fmt::format("a memory budget of {} is too small for the CUDA libraries: give "
                                  "at least {}G, or use the CPU",
                                  format_size(memory), suggested / gib),
                      suggested, 0);
  }
  Devices devices;
  const CudaBackend& cuda = devices.plugin.emplace().backend();
  const int count = cuda.count();
  if (ordinals.empty()) {
    ordinals.resize(static_cast<std::size_t>(std::max(count, 1)));
    std::iota(ordinals.begin(), ordinals.end(), 0);
  }
  for (const int ordinal : ordinals) {
    if (ordinal >= count) {
      throw Error(ErrorKind::bad_input,
                  fmt::format("there is no CUDA GPU {}: the driver offers {}", ordinal, count));
    }
    OpenedGpu gpu = cuda.open(ordinal, gpu_memory(0).workers);
    devices.all.push_back(std::move(gpu.device));
    devices.limits.push_back({false, gpu.taken_bytes, gpu.free_bytes});
  }
  return devices;
}

}  // namespace

DeviceChoice DeviceChoice::parse(const std::string& text) {
  if (text == "auto") return {Kind::automatic, {}};
  if (text == "cpu") return {Kind::cpu, {}};
  if (text == "cuda") return {Kind::cuda, {}};
  const std::vector<int> numbers = parse_numbers(std::string_view(text).substr(text.find(':') + 1));
  if (text.starts_with("cuda:") && !numbers.empty()) return {Kind::cuda, numbers};
  if (text.starts_with("emulated:") && numbers.size() == 1 && numbers[0] > 0) {
    return {Kind::emulated, numbers};
  }
  throw Error(ErrorKind::bad_input,
              fmt::format("the device \"{}\" is not one of: auto, cpu, cuda, cuda:0,1, emulated:N "
                          "with N from 1 to {}",
                          text, most_devices));
}

Devices open_devices(const DeviceChoice& choice, std::uint64_t memory,
                     std::vector<std::string>& warnings) {
  if (choice.kind == Kind::cuda) return open_gpus(choice.numbers, memory);
  Devices devices;
  if (choice.kind == Kind::automatic && memory >= 2 * cuda_host_bytes && has_gpu_driver()) {
    try {
      devices = open_gpus({}, memory);
    } catch (const Error& error) {
      warnings.push_back(fmt::format("running on the CPU: {}", error.what()));
    }
  }
  for (int n = 0; choice.kind == Kind::emulated && n < choice.numbers[0]; ++n) {
    devices.all.push_back(
        std::make_unique<EmulatedDevice>(emulated_memory(0).link_bytes_per_second));
    devices.limits.push_back({true, 0, disk_memory().capacity});
  }
  return devices;
}

}  // namespace outcore
