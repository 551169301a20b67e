#include "workloads/tomography/series.h"

#include "support/totals.h"
#include "support/units.h"

namespace outcore::tomography {
namespace {

// A graph's size is counted in tasks. These weights are fixed, so that a resumed run ends its
// graphs in the same places.
constexpr double size_of_operand = 1.0 / 16;
constexpr double size_of_block = 2;
constexpr double size_of_array = 4;

}  // namespace

std::uint64_t GraphSeries::most_bytes(Runtime& runtime, Index most_tasks, double other_blocks) {
  constexpr std::uint64_t kernel_bytes = 384;
  // A graph of a few tasks has a shorter window of steps than these have. Each rank simulates all.
  const std::uint64_t window_bytes = 384 * kib * runtime.ranks();
  const auto size = static_cast<double>(most_tasks);
  return window_bytes + most_tasks * kernel_bytes + plan_bytes(runtime, {.blocks = other_blocks}) +
         std::max({plan_bytes(runtime, {.tasks = size}),
                   plan_bytes(runtime, {.operands = size / size_of_operand}),
                   plan_bytes(runtime, {.blocks = size / size_of_block})});
}

Graph& GraphSeries::current() {
  if (graph_) return *graph_;
  graph_.emplace(runtime_).keep_order();
  prepare_(*graph_);
  if (!phase_.empty()) graph_->phase(phase_);
  return *graph_;
}

Graph& GraphSeries::next(Index operands) {
  if (size_ >= static_cast<double>(most_tasks_)) flush();
  size_ += 1 + size_of_operand * static_cast<double>(operands);
  return current();
}

Array GraphSeries::declare(Index elements, Index tile) {
  Array array = runtime_.array(Scalar::float32, Cuts({elements}, {tile}));
  size_ += size_of_array + size_of_block * static_cast<double>(array.cuts().blocks());
  return array;
}

void GraphSeries::discard(const Array& array) {
  if (array) current().discard(array);
}

void GraphSeries::begin_phase(std::string name) {
  phase_ = std::move(name);
  if (graph_) graph_->phase(phase_);
}

void GraphSeries::flush() {
  if (!graph_) return;
  Plan plan = graph_->plan();
  is_dry_ ? plan.rehearse() : plan.run();
  add_plan_to(planned_, plan.statistics());
  graph_.reset();
  size_ = 0;
}

}  // namespace outcore::tomography
