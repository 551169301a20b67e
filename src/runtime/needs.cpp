#include "runtime/needs.h"

#include "runtime/graph_builder.h"
#include "runtime/internals.h"
#include "runtime/schedule.h"
#include "support/duration.h"

namespace outcore {

using detail::Engine;
using detail::GraphBuilder;
using detail::Internals;

Needs needs_of(Runtime& runtime, const std::function<void(Graph&)>& build) {
  const auto builder = std::make_shared<GraphBuilder>(Engine::of(runtime), true);
  auto graph = Internals::make<Graph>(builder);
  if (build) build(graph);
  return needs_of(graph);
}

Needs needs_of(Graph& graph) {
  GraphBuilder& builder = Internals::of(graph);
  builder.close();
  Engine& engine = *builder.engine;
  const Demand demand = builder.demand();
  engine.search_seconds += counting_seconds(demand.operands);
  Needs needs = engine.budget().needs(demand);
  needs.tasks = demand.tasks;
  return needs;
}

std::uint64_t plan_bytes(Runtime& runtime, const GraphSize& size) {
  constexpr std::uint64_t usual_kernel_bytes = 96;
  const auto count = [](double value) {
    return static_cast<std::uint64_t>(std::min(value, 0x1p40));
  };
  const Demand demand{
      .tasks = count(size.tasks),
      .operands = count(size.operands),
      .blocks = count(size.blocks),
      .other_bytes = count(size.tasks) * usual_kernel_bytes,
      .changes = count(std::min(size.operands, std::max(size.tasks, size.operands / 4)))};
  const Budget& budget = Engine::of(runtime)->budget();
  return budget.planning(demand) - budget.planning({});
}

Forecast forecast_of(Runtime& runtime, const std::function<void(Graph&)>& build) {
  const Stopwatch watch;
  Graph graph(runtime);
  build(graph);
  Internals::of(graph).close();
  const Forecast forecast =
      detail::forecast_of(Internals::of(graph), Engine::of(runtime)->budget());
  Engine::of(runtime)->totals.plan_seconds += watch.seconds();
  return forecast;
}

void require_budget(Runtime& runtime, const Needs& needs, std::string_view advice) {
  if (!needs.fits) detail::throw_budget_error(*Engine::of(runtime), needs, advice);
}

void require_room(Runtime& runtime, double bytes) {
  Engine& engine = *Engine::of(runtime);
  if (engine.resources.plans_only) return;
  bytes = bytes / runtime.ranks() - static_cast<double>(engine.resources.memory);
  for (const DeviceLimit& device : engine.budget().devices) {
    if (engine.budget().has_gpus()) bytes -= static_cast<double>(device.free);
  }
  if (engine.memories.scratch())
    bytes -= static_cast<double>(engine.memories.scratch()->file().size());
  if (bytes <= 0) return;
  ScratchFile(engine.options.scratch, engine.meter)
      .file()
      .require_space(static_cast<std::uint64_t>(std::min(bytes, 0x1p63)));
}

}  // namespace outcore
