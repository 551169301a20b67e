#include "outcore/graph.h"

#include "api/recorder.h"
#include "api/schedule.h"

namespace outcore {

using detail::Engine;
using detail::Recorder;

namespace {

/// A cost only weighs choices, so one that is negative, NaN or absurd is brought into range.
float as_cost(double value) { return value > 0 ? static_cast<float>(std::min(value, 1e24)) : 0; }

}  // namespace

const Statistics& Plan::statistics() const { return schedule_->statistics(); }

void Plan::run() { schedule_->run(); }

void Plan::repeat(const std::function<bool()>& again) { schedule_->run(again); }

Statistics Plan::statistics_of_repeat() { return schedule_->rehearse_repeat(false); }

Statistics Plan::rehearse_repeat() { return schedule_->rehearse_repeat(true); }

void Plan::rehearse() { schedule_->rehearse(); }

Graph::Graph(Runtime& runtime) : Graph(std::make_shared<Recorder>(Engine::of(runtime), false)) {}

Needs Graph::measure(Runtime& runtime, const std::function<void(Graph&)>& build) {
  Graph graph(std::make_shared<Recorder>(Engine::of(runtime), true));
  build(graph);
  graph.recorder_->close();
  Engine& engine = *Engine::of(runtime);
  const Demand demand = graph.recorder_->demand();
  engine.search_seconds += counting_seconds(demand.operands);
  return engine.budget().needs(demand);
}

Forecast Graph::forecast(Runtime& runtime, const std::function<void(Graph&)>& build) {
  const auto began = std::chrono::steady_clock::now();
  Graph graph(runtime);
  build(graph);
  graph.recorder_->close();
  const Forecast forecast = detail::forecast_of(*graph.recorder_);
  Engine::of(runtime)->totals.plan_seconds +=
      std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
  return forecast;
}

void Graph::refuse(Runtime& runtime, const Needs& needs, std::string_view advice) {
  detail::throw_budget_error(*Engine::of(runtime), needs, advice);
}

void Graph::phase(std::string_view name) { recorder_->begin_phase(name); }

void Graph::reserve_per_worker(std::uint64_t bytes) {
  recorder_->per_worker = std::max(recorder_->per_worker, bytes);
}

void Graph::reserve(std::uint64_t bytes) { recorder_->buffer_bytes += bytes; }

void Graph::let_files_take(std::uint64_t bytes) { recorder_->io_task_bytes = bytes; }

void Graph::keep_to_one_kind_of_processor() { recorder_->one_kind = true; }

void Graph::keep_order() { recorder_->graph.keeps_order = true; }

Plan Graph::plan() { return Plan(std::make_shared<detail::Schedule>(recorder_)); }

void Graph::begin_task(std::string_view name) { recorder_->begin_task(name); }

void Graph::add_block(detail::Mode mode, const detail::BlockRef& block) {
  recorder_->add_block(mode, block);
}

void Graph::end_argument() { recorder_->end_argument(); }

void Graph::add_argument(detail::Mode /*mode*/, Index workspace_bytes) {
  recorder_->add_workspace(workspace_bytes);
  end_argument();
}

std::size_t Graph::end_task() { return recorder_->end_task(); }

void Graph::set_flops(std::size_t task, double flops, Arithmetic kind, Precision precision) {
  TaskInfo* info = recorder_->describe(task);
  if (info == nullptr) return;
  info->work = as_cost(flops);
  info->arithmetic = kind;
  info->precision = precision;
}

void Graph::set_touched(std::size_t task, double bytes) {
  if (TaskInfo* info = recorder_->describe(task)) info->touched = as_cost(bytes);
}

void Graph::set_width(std::size_t task, Index workers) {
  if (TaskInfo* info = recorder_->describe(task)) {
    info->width = static_cast<std::uint16_t>(std::clamp<Index>(workers, 1, UINT16_MAX));
  }
}

void Graph::set_position(std::size_t task, double position) {
  if (TaskInfo* info = recorder_->describe(task)) {
    info->position =
        static_cast<std::uint16_t>(std::min<float>(as_cost(position * 0x1p16), UINT16_MAX));
  }
}

void Graph::set_for_host(std::size_t task) { recorder_->set_for_host(task); }

void Graph::add_status(detail::Status status) { recorder_->statuses.push_back(std::move(status)); }

void Graph::set_traffic(std::size_t task, std::uint64_t read_bytes, std::uint64_t written_bytes,
                        std::uint64_t requests) {
  recorder_->add_file_work({static_cast<TaskId>(task), static_cast<float>(read_bytes),
                            static_cast<float>(written_bytes), static_cast<float>(requests)});
  recorder_->file_traffic.disk_read += read_bytes;
  recorder_->file_traffic.disk_write += written_bytes;
}

void* Graph::offer(std::size_t task, detail::Place place, std::size_t bytes,
                   std::size_t alignment) {
  return recorder_->offer(task, place, bytes, alignment);
}

void Graph::attach(std::size_t task, detail::Place place, detail::Kernel* kernel,
                   void (*destroy)(detail::Kernel*)) {
  recorder_->attach(task, place, kernel, destroy);
}

detail::NamedKernel Graph::find_kernel(std::string_view name) {
  auto& plugin = recorder_->engine->devices.plugin;
  return plugin ? plugin->kernel(name) : nullptr;
}

void Graph::discard(detail::Array& array) { recorder_->discard(array); }

}  // namespace outcore
