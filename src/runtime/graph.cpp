#include "outcore/graph.h"

#include <cmath>

#include "runtime/graph_builder.h"
#include "runtime/internals.h"
#include "runtime/schedule.h"
#include "runtime/tasks.h"
#include "support/launch.h"

namespace outcore {

using detail::Engine;
using detail::GraphBuilder;
using detail::Internals;

namespace {

/// A cost only weighs choices, so one that is negative, NaN or absurd is brought into range.
float as_cost(double value) { return value > 0 ? static_cast<float>(std::min(value, 1e24)) : 0; }

}  // namespace

const Statistics& Plan::statistics() const { return schedule_->statistics(); }

void Plan::run() { schedule_->run(); }

void Plan::repeat(const std::function<bool()>& again) { schedule_->run(again); }

void Plan::rehearse() { schedule_->rehearse(); }

Graph::Graph(Runtime& runtime)
    : Graph(std::make_shared<GraphBuilder>(Engine::of(runtime), false)) {}

void Graph::phase(std::string_view name) { builder_->begin_phase(name); }

void Graph::reserve_per_worker(std::uint64_t bytes) {
  builder_->per_worker = std::max(builder_->per_worker, bytes);
}

void Graph::reserve(std::uint64_t bytes) { builder_->buffer_bytes += bytes; }

void Graph::keep_order() { builder_->graph.keeps_order = true; }

Plan Graph::plan() { return Plan(std::make_shared<detail::Schedule>(builder_)); }

void Graph::begin_task(std::string_view name) { builder_->begin_task(name); }

void Graph::add_block(detail::Mode mode, const detail::BlockRef& block) {
  builder_->add_block(mode, block);
}

void Graph::end_argument() { builder_->end_argument(); }

void Graph::add_argument(detail::Mode /*mode*/, Index workspace_bytes) {
  builder_->add_workspace(workspace_bytes);
  end_argument();
}

std::size_t Graph::end_task() { return builder_->end_task(); }

void Graph::set_flops(std::size_t task, double flops, Arithmetic kind, Precision precision) {
  TaskInfo* info = builder_->describe(task);
  builder_->note_cost(!std::isnan(flops));
  if (info == nullptr) return;
  info->work = as_cost(flops);
  info->arithmetic = kind;
  info->precision = precision;
}

void Graph::set_touched(std::size_t task, double bytes) {
  if (TaskInfo* info = builder_->describe(task)) info->touched = as_cost(bytes);
  builder_->note_cost(!std::isnan(bytes));
}

void Graph::set_width(std::size_t task, Index workers) {
  if (TaskInfo* info = builder_->describe(task)) {
    info->width = static_cast<std::uint16_t>(std::clamp<Index>(workers, 1, UINT16_MAX));
  }
}

void Graph::set_position(std::size_t task, double position) {
  if (TaskInfo* info = builder_->describe(task)) {
    info->position =
        static_cast<std::uint16_t>(std::min<float>(as_cost(position * 0x1p16), UINT16_MAX));
  }
}

void Graph::set_for_host(std::size_t task) { builder_->set_for_host(task); }

void Graph::set_on_workers(std::size_t task) {
  if (TaskInfo* info = builder_->describe(task)) info->on_workers = true;
}

void Graph::set_repeatable(std::size_t task, const std::function<FileCost(Index)>& cost_of_block) {
  builder_->set_repeatable(task, cost_of_block);
}

void Graph::add_status(detail::Status status) { builder_->statuses.push_back(std::move(status)); }

void Graph::set_traffic(std::size_t task, std::uint64_t read_bytes, std::uint64_t written_bytes,
                        std::uint64_t requests) {
  builder_->add_file_work({static_cast<TaskId>(task), static_cast<float>(read_bytes),
                           static_cast<float>(written_bytes), static_cast<float>(requests)});
  builder_->file_traffic.disk_read += read_bytes;
  builder_->file_traffic.disk_write += written_bytes;
}

void* Graph::allocate_kernel(std::size_t task, detail::Place place, std::size_t bytes,
                             std::size_t alignment) {
  return builder_->allocate_kernel(task, place, bytes, alignment);
}

void Graph::attach(std::size_t task, detail::Place place, detail::Kernel* kernel,
                   void (*destroy)(detail::Kernel*)) {
  builder_->attach(task, place, kernel, destroy);
}

void Graph::discard(detail::ArrayState& array) { builder_->discard(array); }
void Graph::discard(const Array& array) { discard(Internals::of(array)); }

void let_files_take(Graph& graph, std::uint64_t bytes) {
  Internals::of(graph).io_task_bytes = bytes;
}

void keep_to_one_kind_of_processor(Graph& graph) { Internals::of(graph).one_kind = true; }

void trust_costs(Graph& graph) { Internals::of(graph).has_true_costs = true; }

const detail::NamedKernel* find_gpu_kernel(Graph& graph, std::string_view name) {
  Engine& engine = *Internals::of(graph).engine;
  if (engine.budget().devices.empty() && !may_change_processors(engine)) return nullptr;
  return &engine.gpu_kernel(name);
}

Statistics statistics_of_repeat(Plan& plan) { return Internals::of(plan).rehearse_repeat(false); }

Statistics rehearse_repeat(Plan& plan) { return Internals::of(plan).rehearse_repeat(true); }

}  // namespace outcore
