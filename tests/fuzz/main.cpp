/// libFuzzer's entry points. `--target=NAME` picks the target.

#include <fmt/core.h>

#include <thread>

#include "fuzz/targets.h"

namespace {

using outcore::fuzz::Target;

/// A short circuit may rightly take seconds to expand. Telling the runtime to stop ends the work
/// that the reader counts against its limits, so only work that it fails to count can time out.
class Driver {
 public:
  explicit Driver(const Target& target) : target_(target) {}

  void feed(std::string_view input) {
    ticks_ = 0;
    rig_.stop = false;
    try {
      target_.feed(rig_, input);
    } catch (const outcore::Error& error) {
      outcore::fuzz::demand(error.kind() != outcore::ErrorKind::failed, error.what());
    }
  }

 private:
  const Target& target_;
  outcore::fuzz::Rig rig_;
  std::atomic<int> ticks_ = 0;
  std::jthread watch_{[this](const std::stop_token& end) {
    while (!end.stop_requested()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
      if (++ticks_ > 3) rig_.stop = true;
    }
  }};
};

std::optional<Driver> driver;

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  for (const std::string_view argument : std::span(*arguments, *count)) {
    for (const Target& target : outcore::fuzz::targets) {
      if (argument == fmt::format("--target={}", target.name)) driver.emplace(target);
    }
  }
  outcore::fuzz::demand(driver.has_value(), "give --target=NAME, as scripts/fuzz does");
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t count) {
  driver->feed({bytes, count});
  return 0;
}
