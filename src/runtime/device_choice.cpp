#include "runtime/device_choice.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "backends/cpu/emulated_device.h"
#include "machine/hardware_json.h"
#include "outcore/error.h"

namespace outcore {
namespace {

using Kind = DeviceChoice::Kind;

/// What the context and the libraries take of a GPU that is only described.
constexpr std::uint64_t usually_taken_bytes = 900 * mib;

[[noreturn]] void refuse(const std::string& cause) { throw Error(ErrorKind::bad_input, cause); }

/// None unless `text` is a list of distinct numbers with commas between them.
std::vector<int> parse_numbers(std::string_view text) {
  std::vector<int> numbers;
  for (const char* next = text.begin();;) {
    int number = -1;
    const char* end = std::from_chars(next, text.end(), number).ptr;
    if (number < 0 || number > most_gpus ||
        std::find(numbers.begin(), numbers.end(), number) != numbers.end()) {
      return {};
    }
    numbers.push_back(number);
    if (end == text.end()) return numbers;
    if (*end != ',') return {};
    next = end + 1;
  }
}

DeviceChoice parse_device(const std::string& whole) {
  if (whole == "auto") return {Kind::automatic, true};
  if (whole == "cpu") return {Kind::cpu};
  constexpr std::string_view helper = "cpu+";
  const bool with_host = whole.starts_with(helper);
  const std::string_view text = std::string_view(whole).substr(with_host ? helper.size() : 0);
  if (text == "cuda") return {Kind::cuda, with_host};
  if (text == "emulated") return {Kind::emulated, with_host};
  const std::vector<int> numbers = parse_numbers(text.substr(text.find(':') + 1));
  if (text.starts_with("cuda:") && !numbers.empty()) return {Kind::cuda, with_host, numbers};
  if (text.starts_with("emulated:") && numbers.size() == 1 && numbers[0] > 0) {
    return {Kind::emulated, with_host, {}, numbers[0]};
  }
  refuse(
      fmt::format("the device \"{}\" is not one of: auto, cpu, cuda, cuda:0,1, emulated:N with N "
                  "from 1 to {}; cpu+ may precede the last three",
                  whole, most_gpus));
}

/// The ordinals of the GPUs that `choice` takes from those that `offerer` has.
std::vector<int> pick(const DeviceChoice& choice, const Hardware& hardware,
                      std::string_view offerer) {
  const auto offered = static_cast<int>(hardware.gpus.size());
  if (offered == 0) refuse(fmt::format("there is no CUDA GPU: {} offers none", offerer));
  for (const int ordinal : choice.ordinals) {
    if (ordinal < offered) continue;
    refuse(fmt::format("there is no CUDA GPU {}: {} offers {}", ordinal, offerer, offered));
  }
  if (choice.count > offered) {
    refuse(
        fmt::format("{} GPUs were asked for, but {} offers {}", *choice.count, offerer, offered));
  }
  if (!choice.ordinals.empty()) return choice.ordinals;
  return hardware.best_connected(choice.count.value_or(offered));
}

void require_room_for_cuda(std::uint64_t memory) {
  if (memory > cuda_host_bytes) return;
  constexpr std::uint64_t suggested = 2 * gib;
  throw BudgetError(fmt::format("a memory budget of {} is too small for the CUDA libraries: give "
                                "at least {}G, or use the CPU",
                                format_size(memory), suggested / gib),
                    suggested, 0);
}

bool auto_may_take_gpus(const DeviceChoice& choice, std::uint64_t memory) {
  return choice.kind == Kind::automatic && memory >= 2 * cuda_host_bytes;
}

Devices no_devices(const Hardware& hardware) {
  Devices devices;
  devices.machine.hardware = hardware.with_gpus({});
  return devices;
}

void connect_peers(const Devices& devices) {
  for (std::size_t to = 0; to < devices.all.size(); ++to) {
    for (std::size_t from = 0; from < devices.all.size(); ++from) {
      const double rate = devices.machine.hardware.links[from][to];
      if (rate > 0) devices.all[to]->connect(*devices.all[from], rate);
    }
  }
}

/// The driver says which GPUs and links there are. Their speeds are `local`'s, where it has
/// measured such GPUs.
Hardware with_the_drivers_gpus(const CudaBackend& cuda, const Hardware& local) {
  Hardware present = local.with_gpus({});
  const int count = std::min(cuda.count(), most_gpus);
  const bool same_set = std::ssize(local.gpus) == count;
  for (int a = 0; a < count; ++a) {
    const GpuFacts facts = cuda.facts(a);
    const auto known = std::find_if(local.gpus.begin() + (same_set ? a : 0), local.gpus.end(),
                                    [&](const Gpu& gpu) { return gpu.model == facts.model; });
    present.add_gpu(known != local.gpus.end() ? *known : nominal_gpu());
    present.gpus.back().model = facts.model;
    present.gpus.back().memory = facts.memory;
    for (int b = 0; b < a; ++b) {
      if (!cuda.are_peers(a, b)) continue;
      const double measured = same_set ? local.links[a][b] : 0;
      present.links[a][b] = present.links[b][a] = measured > 0 ? measured : nominal_peer_rate;
    }
  }
  return present;
}

Devices open_gpus(const DeviceChoice& choice, const Hardware& local, std::uint64_t memory) {
  if (!has_gpu_driver()) refuse("no CUDA GPU was found: no NVIDIA driver is running");
  require_room_for_cuda(memory);
  Devices devices;
  const CudaBackend& cuda = devices.plugin.emplace().backend();
  const Hardware present = with_the_drivers_gpus(cuda, local);
  const std::vector<int> all = pick(choice, present, "the driver");
  const std::vector<int> ordinals = share_of(all, choice.seat);
  const std::uint64_t on_each = (choice.seat.gpu_sharers + all.size() - 1) / all.size();
  devices.machine = {{}, present.with_gpus(ordinals), false, choice.with_host};
  devices.ordinals = ordinals;
  for (const int ordinal : ordinals) {
    OpenedGpu gpu = cuda.open(ordinal, gpu_queues);
    devices.all.push_back(std::move(gpu.device));
    devices.limits.push_back({gpu.taken_bytes, gpu.free_bytes / on_each});
  }
  connect_peers(devices);
  return devices;
}

/// The devices stand for the GPUs of `model`, on the cores and the disk of `host`.
Devices emulate(const DeviceChoice& choice, const Hardware& host, Hardware model) {
  for (int n = model.gpus.empty() ? choice.count.value_or(1) : 0; n > 0; --n) {
    model.add_gpu(unthrottled_gpu(), nominal_peer_rate);
  }
  Hardware hardware = host;
  hardware.gpus = model.gpus;
  hardware.links = model.links;
  Devices devices;
  devices.machine = {
      {}, hardware.with_gpus(pick(choice, model, "the machine file")), true, choice.with_host};
  for (const Gpu& gpu : devices.machine.hardware.gpus) devices.limits.push_back({0, gpu.memory});
  return devices;
}

}  // namespace

DeviceChoice DeviceChoice::parse(const Options& options) {
  DeviceChoice choice = parse_device(options.device);
  if (!options.emulate.empty()) {
    if (choice.kind == Kind::automatic) choice = {Kind::emulated};
    if (choice.kind != Kind::emulated) {
      refuse(
          fmt::format("a machine to emulate does not go with the device \"{}\"", options.device));
    }
    choice.to_emulate = read_hardware(options.emulate);
    if (choice.to_emulate->gpus.empty()) {
      refuse(options.emulate.string() + ": it has no GPU to emulate");
    }
  }
  if (options.gpus != 0) {
    if (options.gpus < 0 || options.gpus > most_gpus) {
      refuse(
          fmt::format("a count of {} GPUs is out of range: use 1 to {}", options.gpus, most_gpus));
    }
    if (choice.kind == Kind::cpu || choice.count || !choice.ordinals.empty()) {
      refuse(fmt::format("a count of GPUs does not go with the device \"{}\"", options.device));
    }
    if (choice.kind == Kind::automatic) choice.kind = Kind::cuda;
    choice.count = options.gpus;
  }
  return choice;
}

std::vector<int> share_of(const std::vector<int>& ordinals, const Seat& seat) {
  const Index each = std::max<Index>(1, std::ssize(ordinals) / seat.gpu_sharers);
  const auto first = ordinals.begin() + seat.gpu_turn * each % std::ssize(ordinals);
  return {first, first + each};
}

Devices open_devices(const DeviceChoice& choice, const Hardware& local, std::uint64_t memory,
                     std::vector<std::string>& warnings) {
  if (choice.kind == Kind::cuda) return open_gpus(choice, local, memory);
  if (choice.kind == Kind::emulated) {
    Devices devices = emulate(choice, local, choice.to_emulate.value_or(Hardware{}));
    for (const Gpu& gpu : devices.machine.hardware.gpus) {
      devices.all.push_back(std::make_unique<EmulatedDevice>(gpu));
    }
    connect_peers(devices);
    return devices;
  }
  if (auto_may_take_gpus(choice, memory) && has_gpu_driver()) {
    try {
      return open_gpus(choice, local, memory);
    } catch (const Error& error) {
      warnings.push_back(fmt::format("running on the CPU: {}", error.what()));
    }
  }
  return no_devices(local);
}

Devices imagine_devices(const DeviceChoice& choice, const Hardware& described,
                        std::uint64_t memory) {
  if (choice.kind == Kind::emulated) {
    return emulate(choice, described, choice.to_emulate.value_or(described));
  }
  const bool by_default = auto_may_take_gpus(choice, memory) && !described.gpus.empty();
  if (choice.kind != Kind::cuda && !by_default) return no_devices(described);
  Devices devices;
  devices.machine = {{},
                     described.with_gpus(pick(choice, described, "the machine file")),
                     false,
                     choice.with_host};
  require_room_for_cuda(memory);
  for (const Gpu& gpu : devices.machine.hardware.gpus) {
    devices.limits.push_back(
        {usually_taken_bytes, gpu.memory - std::min(gpu.memory, usually_taken_bytes)});
  }
  return devices;
}

}  // namespace outcore
