#include "outcore/graph.h"

#include "api/recorder.h"
#include "api/schedule.h"

namespace outcore {

using detail::Engine;
using detail::Recorder;

const Statistics& Plan::statistics() const { return schedule_->statistics(); }

void Plan::run() { schedule_->run(); }

Graph::Graph(Runtime& runtime) : Graph(std::make_shared<Recorder>(Engine::of(runtime), false)) {}

Needs Graph::measure(Runtime& runtime, const std::function<void(Graph&)>& build) {
  Graph graph(std::make_shared<Recorder>(Engine::of(runtime), true));
  build(graph);
  graph.recorder_->close();
  return Engine::of(runtime)->budget().needs(graph.recorder_->demand());
}

void Graph::refuse(Runtime& runtime, const Needs& needs, std::string_view advice) {
  detail::throw_budget_error(*Engine::of(runtime), needs, advice);
}

void Graph::phase(std::string_view name) { recorder_->begin_phase(name); }

void Graph::reserve_per_worker(std::uint64_t bytes) {
  recorder_->per_worker = std::max(recorder_->per_worker, bytes);
}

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

void Graph::set_flops(std::size_t task, double flops) {
  if (TaskInfo* info = recorder_->describe(task)) info->work = static_cast<float>(flops);
}

void Graph::set_traffic(std::size_t task, std::uint64_t read_bytes, std::uint64_t written_bytes) {
  set_flops(task, static_cast<double>(read_bytes + written_bytes));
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
