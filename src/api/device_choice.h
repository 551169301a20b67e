#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/budget.h"
#include "backends/cuda/plugin.h"

namespace outcore {

/// `Options::device`, parsed.
struct DeviceChoice {
  enum class Kind : std::uint8_t { automatic, cpu, cuda, emulated };

  static DeviceChoice parse(const std::string& text);

  Kind kind = Kind::automatic;
  std::vector<int> numbers;  ///< The GPUs' ordinals, none for all; or the count to emulate.
};

struct Devices {
  std::optional<CudaPlugin> plugin;
  std::vector<std::unique_ptr<Device>> all;
  std::vector<DeviceLimit> limits;
};

/// The host memory set aside for the CUDA runtime, cuBLAS and cuSOLVER, unless they are seen to
/// take more. Loading them is itself a large part of it, so it is checked beforehand.
constexpr std::uint64_t cuda_host_bytes = 3 * gib / 2;

/// `automatic` takes all GPUs if there are any and `memory` has room for their libraries.
/// Why it passed over a running driver goes to `warnings`.
Devices open_devices(const DeviceChoice& choice, std::uint64_t memory,
                     std::vector<std::string>& warnings);

}  // namespace outcore
