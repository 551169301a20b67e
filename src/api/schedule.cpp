#include "api/schedule.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <chrono>

#include "api/ingest.h"
#include "plan/order.h"
#include "plan/place.h"

namespace outcore::detail {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

std::string in_mib(std::uint64_t bytes) { return fmt::format("{}M", round_up(bytes, mib) / mib); }

}  // namespace

void throw_budget_error(Engine& engine, const Needs& needs, std::string_view advice) {
  std::vector<std::string> causes;
  const auto too_small = [&](std::string_view what, std::uint64_t given, std::uint64_t least) {
    if (given >= least) return;
    causes.push_back(fmt::format("a {} budget of {} is too small: the least that works is {}", what,
                                 format_size(given), in_mib(least)));
  };
  const std::uint64_t least_memory =
      needs.least_memory + (needs.least_memory > engine.memory ? engine.base_drift : 0);
  too_small("memory", engine.memory, least_memory);
  if (const auto given = engine.options.device_memory)
    too_small("device memory", *given, needs.least_device_memory);
  if (causes.empty()) {
    causes.push_back("a GPU has too little free memory: the least that works is " +
                     in_mib(needs.least_device_memory));
  }
  throw BudgetError(fmt::format("{}{}", fmt::join(causes, "; and "), advice), least_memory,
                    needs.least_device_memory);
}

Schedule::Schedule(std::shared_ptr<Recorder> recorder)
    : recorder_(std::move(recorder)), engine_(*recorder_->engine) {
  recorder_->close();
  prepare();
}

void Schedule::prepare() {
  const auto began = Clock::now();
  const auto poll = [this] { engine_.check_stop(); };
  const TaskGraph& graph = recorder_->graph;
  const Demand demand = recorder_->demand();
  const Needs needs = engine_.budget().needs(demand);
  if (!needs.fits) throw_budget_error(engine_, needs, {});
  engine_.adapt_layout(demand);
  const Machine& machine = engine_.layout.machine;
  if (!epoch_) {
    order_ = order_tasks(graph, machine, poll);
    places_ = place_tasks(graph, machine);
  }

  arrays_.clear();
  for (const auto& array : recorder_->arrays) arrays_.push_back(array.get());
  blocks_ = graph.blocks;
  start_ = locate(engine_.live_arrays, arrays_, blocks_);
  refuse_lost_blocks(problem(), arrays_);
  summary_ = verify_and_summarise(problem(), poll);
  epoch_ = engine_.epoch;

  statistics_ = {.tasks = graph.size(),
                 .traffic = summary_.traffic,
                 .scratch_bytes = summary_.high_water[index(MemoryId::disk)],
                 .peak_bytes = engine_.layout.outside_arenas,
                 .workers = machine[MemoryId::host].workers,
                 .plan_seconds = seconds_since(began),
                 .estimated = recorder_->estimated};
  statistics_.traffic.disk_read += recorder_->file_traffic.disk_read;
  statistics_.traffic.disk_write += recorder_->file_traffic.disk_write;
  for (const auto& ingest : recorder_->ingests)
    statistics_.scratch_bytes += ingest->sizes.expected_spill;
  const std::size_t in_host_memory = engine_.devices.plugin ? 2 : machine.memories.size();
  for (std::size_t memory = index(MemoryId::host); memory < in_host_memory; ++memory) {
    statistics_.peak_bytes += std::min(machine.memories[memory].capacity,
                                       round_up(summary_.high_water[memory], huge_page_bytes));
  }
  engine_.totals.plan_seconds += statistics_.plan_seconds;
}

Problem Schedule::problem() const {
  return {recorder_->graph, blocks_, engine_.layout.machine,       order_,
          places_,          start_,  engine_.layout.window_entries};
}

void Schedule::run() {
  if (epoch_ != engine_.epoch || engine_.graph_bytes > engine_.layout.planning) prepare();
  const auto for_outputs = [this](void (Output::*action)()) {
    for (const auto& output : recorder_->outputs) ((*output).*action)();
  };
  try {
    engine_.provide(summary_.high_water);
    for_outputs(&Output::open);
    execute();
    for_outputs(&Output::flush);
    engine_.check_stop();
    for_outputs(&Output::publish);
  } catch (...) {
    for_outputs(&Output::close);
    throw;
  }
  for_outputs(&Output::close);
}

void Schedule::execute() {
  const auto began = Clock::now();
  engine_.execute(problem(), arrays_, [&](const Executor::Tally& tally) {
    engine_.check_stop();
    if (!engine_.options.progress) return;
    engine_.options.progress({recorder_->graph.phases()[tally.phase].name,
                              tally.weight / summary_.weight, seconds_since(began)});
  });

  std::uint64_t scratch = summary_.high_water[index(MemoryId::disk)];
  for (const auto& ingest : recorder_->ingests) {
    scratch += ingest->buckets.scratch_bytes();
    if (!ingest->warning.empty()) engine_.warn(ingest->warning);
  }
  engine_.totals.scratch_bytes = std::max(engine_.totals.scratch_bytes, scratch);
  engine_.totals.tasks += statistics_.tasks;
}

}  // namespace outcore::detail
