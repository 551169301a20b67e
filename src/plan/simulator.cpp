#include "plan/simulator.h"

#include <algorithm>
#include <functional>
#include <limits>

namespace outcore {
namespace {

/// Nothing runs while the next window is derived.
constexpr double seconds_to_derive_a_step = 0.5e-6;

}  // namespace

Simulator::Simulator(const Problem& problem)
    : problem_(problem),
      dispatcher_(problem, std::nullopt),
      idle_(lane_count(problem.machine)),
      lane_seconds_(idle_.size()),
      resources_(resource_count(problem.machine)),
      touched_(problem.machine.memories.size()) {
  for (std::size_t n = 0; n < idle_.size(); ++n) {
    const auto lane = static_cast<LaneId>(n);
    for (int number = threads_of(problem.machine, lane); number-- > 0;) {
      idle_[n].push_back(static_cast<std::uint32_t>(threads_.size()));
      threads_.push_back({lane, static_cast<std::uint16_t>(number)});
    }
  }
  const Cpu& cpu = problem.machine.hardware.cpu;
  resources_[index(ResourceId::nothing)].capacity = std::numeric_limits<double>::infinity();
  resources_[index(ResourceId::cores)] = {static_cast<double>(cpu.cores), cpu.lone_speedup};
  touched_[index(MemoryId::host)] = problem.touched_host_bytes;
}

void Simulator::run(const Window& window) {
  for (start(window); !done(); step()) {
    while (const auto message = take_message()) {
      const BlockId block = problem_.graph.operands(window.steps[*message].task)[0].block;
      deliver(*message, now_ + seconds_on_network(problem_.machine, problem_.blocks[block].bytes));
    }
    next_event();
  }
}

void Simulator::start(const Window& window) {
  window_ = &window;
  now_ += seconds_to_derive_a_step * static_cast<double>(window.steps.size());
  timings_.resize(window.steps.size());
  note_first_touches();
  dispatcher_.start(window);
  start_ready_steps();
}

double Simulator::stall_seconds() const {
  double busy = 0;
  for (std::size_t lane = 0; lane < lane_seconds_.size(); ++lane) {
    if (does_the_computing(problem_.machine, static_cast<LaneId>(lane)))
      busy += lane_seconds_[lane];
  }
  return now_ - busy / computing_threads(problem_.machine);
}

double Simulator::transfer_seconds() const {
  double on_device_link = 0;
  for (std::size_t lane = index(LaneId::first_device); lane < lane_seconds_.size(); ++lane) {
    if (role_of(static_cast<LaneId>(lane)) == DeviceLane::compute) continue;
    on_device_link = std::max(on_device_link, lane_seconds_[lane]);
  }
  return std::max(resources_[index(ResourceId::disk)].busy_seconds, on_device_link);
}

void Simulator::note_first_touches() {
  fresh_bytes_.assign(window_->steps.size(), 0);
  // With real GPUs the host's arena is pinned, and so touched, before the run.
  if (problem_.machine.devices() > 0 && !problem_.machine.emulated) return;
  for (std::size_t position = 0; position < fresh_bytes_.size(); ++position) {
    const Step& step = window_->steps[position];
    if (step.to == MemoryId::disk) continue;
    const auto touch = [&](BlockId block, std::uint64_t address) {
      std::uint64_t& touched = touched_[index(step.to)];
      const std::uint64_t end = std::max(touched, address + problem_.blocks[block].bytes);
      fresh_bytes_[position] += static_cast<float>(end - std::exchange(touched, end));
    };
    const auto addresses = window_->addresses_of(position);
    if (step.kind != StepKind::launch) {
      touch(step.block, addresses.back());
      continue;
    }
    const auto operands = problem_.graph.operands(step.task);
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (!needs_contents(operands[i].mode)) touch(operands[i].block, addresses[i]);
    }
  }
}

void Simulator::start_ready_steps() {
  for (std::size_t n = 0; n < idle_.size(); ++n) {
    const auto lane = static_cast<LaneId>(n);
    while (dispatcher_.has_ready(lane) && !idle_[n].empty()) {
      const std::uint32_t id = idle_[n].back();
      idle_[n].pop_back();
      Thread& thread = threads_[id];
      thread.step = dispatcher_.take(lane);
      thread.stage = 0;
      thread.cost = cost_of(problem_, window_->steps[thread.step]);
      thread.cost.on_core +=
          fresh_bytes_[thread.step] / problem_.machine.hardware.cpu.first_touch_rate;
      timings_[thread.step] = {now_, now_, thread.number};
      // Every step takes some time, so it has a stage.
      enter_next_stage(id);
    }
  }
}

double Simulator::next_event() {
  next_ = nullptr;
  until_next_ = deliveries_.empty() ? std::numeric_limits<double>::infinity()
                                    : deliveries_.front().first - now_;
  for (Resource& resource : resources_) {
    if (resource.users.empty()) continue;
    resource.speed = std::min(resource.top_speed,
                              resource.capacity / static_cast<double>(resource.users.size()));
    const double left = (resource.users.front().first - resource.service) / resource.speed;
    if (left >= until_next_) continue;
    next_ = &resource;
    until_next_ = left;
  }
  until_next_ = std::max(until_next_, 0.0);
  return now_ + until_next_;
}

void Simulator::step() {
  advance(until_next_);
  auto& heap = next_ != nullptr ? next_->users : deliveries_;
  std::pop_heap(heap.begin(), heap.end(), std::greater<>());
  const std::uint32_t ended = heap.back().second;
  heap.pop_back();
  if (next_ == nullptr) {
    timings_[ended].end = now_;
    dispatcher_.finish(ended);
  } else if (enter_next_stage(ended)) {
    return;
  } else {
    finish(ended);
  }
  start_ready_steps();
}

void Simulator::advance(double seconds) {
  now_ += seconds;
  for (Resource& resource : resources_) {
    if (resource.users.empty()) continue;
    resource.service += seconds * resource.speed;
    resource.busy_seconds += seconds;
  }
}

std::optional<std::uint32_t> Simulator::take_message() {
  if (!dispatcher_.has_ready(LaneId::network)) return std::nullopt;
  const std::uint32_t message = dispatcher_.take(LaneId::network);
  timings_[message] = {now_, now_, 0};
  return message;
}

void Simulator::deliver(std::uint32_t step, double time) {
  deliveries_.emplace_back(time, step);
  std::push_heap(deliveries_.begin(), deliveries_.end(), std::greater<>());
}

bool Simulator::enter_next_stage(std::uint32_t id) {
  Thread& thread = threads_[id];
  const Cost& cost = thread.cost;
  const std::array<std::pair<ResourceId, double>, 4> stages{
      {{ResourceId::nothing, cost.waiting},
       {cost.held, cost.holding},
       {ResourceId::cores, cost.on_core},
       {ResourceId::nothing, timings_[thread.step].begin + cost.at_least - now_}}};
  while (thread.stage < std::ssize(stages)) {
    const auto [used, seconds] = stages[thread.stage++];
    if (seconds <= 0) continue;
    Resource& resource = resources_[index(used)];
    resource.users.emplace_back(resource.service + seconds, id);
    std::push_heap(resource.users.begin(), resource.users.end(), std::greater<>());
    return true;
  }
  return false;
}

void Simulator::finish(std::uint32_t id) {
  const Thread& thread = threads_[id];
  timings_[thread.step].end = now_;
  lane_seconds_[index(thread.lane)] +=
      (now_ - timings_[thread.step].begin) * width_of(problem_, window_->steps[thread.step]);
  idle_[index(thread.lane)].push_back(id);
  dispatcher_.finish(thread.step);
}

}  // namespace outcore
