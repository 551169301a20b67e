#include "report/sweep.h"

#include <malloc.h>

#include <algorithm>

#include "runtime/engine.h"

namespace outcore {

Sweep sweep(Runtime& runtime, const RunReport& report,
            const std::function<RunReport(Runtime&)>& dry_run, bool quick) {
  detail::Engine& engine = *detail::Engine::of(runtime);
  // The plans that follow take the memory that the arenas had.
  engine.memories.vacate();
  const std::vector<DeviceLimit>& devices = engine.budget().devices;
  std::uint64_t ceiling = !devices.empty()        ? 0
                          : engine.is_elsewhere() ? engine.resources.hardware.cpu.memory
                                                  : std::uint64_t{1} << 52;
  for (const DeviceLimit& device : devices) ceiling = std::max(ceiling, device.taken + device.free);
  const auto predict = [&](std::uint64_t budget) -> std::optional<RunReport> {
    malloc_trim(0);
    Runtime trial = devices.empty() ? engine.what_if(budget, std::nullopt)
                                    : engine.what_if(engine.resources.memory, budget);
    try {
      return dry_run(trial);
    } catch (const BudgetError&) {
      return std::nullopt;
    }
  };
  return sweep_budgets({!devices.empty(), ceiling, predict}, report, quick);
}

}  // namespace outcore
