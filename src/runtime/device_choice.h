#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backends/cuda/plugin.h"
#include "runtime/ranks.h"

namespace outcore {

/// What `Options` says of devices, parsed and checked.
struct DeviceChoice {
  enum class Kind : std::uint8_t { automatic, cpu, cuda, emulated };

  static DeviceChoice parse(const Options& options);

  Kind kind = Kind::automatic;
  bool with_host = false;
  std::vector<int> ordinals = {};           ///< Of the GPUs that were named.
  std::optional<int> count = {};            ///< With neither, all are taken.
  std::optional<Hardware> to_emulate = {};  ///< From `Options::emulate`.
  Seat seat = {};
};

/// This rank's part of the GPUs that it sees: as many as each of its neighbours gets, and at least
/// one.
std::vector<int> share_of(const std::vector<int>& ordinals, const Seat& seat);

struct Devices {
  std::optional<CudaPlugin> plugin;
  std::vector<std::unique_ptr<Device>> all;  ///< None if the machine is only described.
  std::vector<DeviceLimit> limits;
  Machine machine;            ///< With these devices, and no memories yet.
  std::vector<int> ordinals;  ///< CUDA's, of real GPUs.
};

/// The host memory set aside for the CUDA runtime, cuBLAS and cuSOLVER, unless they are seen to
/// take more. Loading them is itself a large part of it, so it is checked beforehand.
constexpr std::uint64_t cuda_host_bytes = 3 * gib / 2;

/// `automatic` takes GPUs if there are any and `memory` has room for their libraries. Why it passed
/// over a running driver goes to `warnings`.
Devices open_devices(const DeviceChoice& choice, const Hardware& local, std::uint64_t memory,
                     std::vector<std::string>& warnings);

/// Makes the same choice among the GPUs of a machine file, and opens nothing.
Devices imagine_devices(const DeviceChoice& choice, const Hardware& described,
                        std::uint64_t memory);

}  // namespace outcore
