#include "plan/list_scheduler.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <queue>
#include <tuple>

namespace outcore {
namespace {

constexpr std::uint32_t none = std::numeric_limits<std::uint32_t>::max();

template <class T>
using MinHeap = std::priority_queue<T, std::vector<T>, std::greater<>>;

/// A source is an I/O task that can wait until its blocks are wanted: it is the first to touch
/// those that it writes, and nothing but another source writes those that it reads.
std::vector<bool> find_sources(const TaskGraph& graph, const Phase& phase,
                               std::vector<std::uint32_t>& source_of) {
  std::vector<std::uint32_t> writers(graph.blocks.size());
  for (std::uint32_t task = phase.begin; task < phase.end; ++task) {
    for (const Operand& operand : graph.operands(TaskId{task})) {
      if (changes_contents(operand.mode)) ++writers[index(operand.block)];
    }
  }
  std::vector<bool> touched(graph.blocks.size());
  const auto can_wait = [&](const Operand& operand) {
    const std::size_t block = index(operand.block);
    if (operand.mode == Mode::read) return writers[block] == (source_of[block] == none ? 0 : 1);
    return operand.mode == Mode::scratch || (operand.mode == Mode::write && !touched[block]);
  };
  const auto writes = [](const Operand& operand) { return operand.mode == Mode::write; };

  std::vector<bool> is_source(phase.end - phase.begin);
  for (std::uint32_t position = 0; position < is_source.size(); ++position) {
    const TaskId task{phase.begin + position};
    const auto operands = graph.operands(task);
    is_source[position] = graph[task].io && std::any_of(operands.begin(), operands.end(), writes) &&
                          std::all_of(operands.begin(), operands.end(), can_wait);
    for (const Operand& operand : operands) {
      touched[index(operand.block)] = true;
      if (is_source[position] && writes(operand)) source_of[index(operand.block)] = position;
    }
  }
  return is_source;
}

/// The ready tasks, by group.
class ReadyGroups {
 public:
  void note_task(std::uint32_t group, TaskId task) {
    if (group >= groups_.size()) groups_.resize(group + 1);
    groups_[group].last_task = task;
  }

  void push(const Priority& priority, TaskId task) {
    Group& group = groups_[priority.group];
    if (group.ready.empty() && priority.group != current_)
      waiting_.emplace(group.last_task, priority.group);
    group.ready.emplace(priority.major, priority.minor, task);
  }

  bool pop(TaskId& task) {
    if (current_ == none || groups_[current_].ready.empty()) {
      if (waiting_.empty()) return false;
      current_ = waiting_.top().second;
      waiting_.pop();
    }
    task = std::get<TaskId>(groups_[current_].ready.top());
    groups_[current_].ready.pop();
    return true;
  }

 private:
  struct Group {
    TaskId last_task{};
    MinHeap<std::tuple<std::uint32_t, std::uint32_t, TaskId>> ready;
  };

  std::vector<Group> groups_;
  MinHeap<std::pair<TaskId, std::uint32_t>> waiting_;
  std::uint32_t current_ = none;
};

}  // namespace

ListScheduler::ListScheduler(const TaskGraph& graph, const Phase& phase)
    : graph_(graph),
      phase_(phase),
      source_of_(graph.blocks.size(), none),
      is_source_(find_sources(graph, phase, source_of_)),
      frontier_(graph, phase, is_source_),
      has_sources_(std::find(is_source_.begin(), is_source_.end(), true) != is_source_.end()) {
  for (std::uint32_t task = phase.begin; task < phase.end; ++task)
    is_io_.push_back(graph[TaskId{task}].io);
}

std::vector<TaskId> ListScheduler::order(std::span<const Priority> priorities) {
  ReadyGroups groups;
  for (std::uint32_t position = 0; position < priorities.size(); ++position) {
    const TaskId task{phase_.begin + position};
    if (!is_io_[position]) groups.note_task(priorities[position].group, task);
  }

  std::vector<TaskId> order;
  order.reserve(priorities.size());
  std::vector<bool> pending = is_source_;
  std::vector<TaskId> ready;
  MinHeap<TaskId> ready_io;
  frontier_.restart(ready);
  while (true) {
    for (const TaskId task : ready) {
      if (is_io_[index(task) - phase_.begin]) {
        ready_io.push(task);
      } else {
        groups.push(priorities[index(task) - phase_.begin], task);
        __builtin_prefetch(graph_.operands(task).data());
      }
    }
    ready.clear();
    TaskId task{};
    if (!ready_io.empty()) {
      task = ready_io.top();
      ready_io.pop();
    } else if (!groups.pop(task)) {
      break;
    }
    append(task, pending, order);
    frontier_.finish(task, ready);
  }
  for (std::uint32_t position = 0; position < pending.size(); ++position) {
    if (pending[position]) append(TaskId{phase_.begin + position}, pending, order);
  }
  return order;
}

void ListScheduler::append(TaskId task, std::vector<bool>& pending,
                           std::vector<TaskId>& order) const {
  // The sources that it needs, directly or not, are valid in program order among themselves.
  const auto first = static_cast<std::ptrdiff_t>(order.size());
  pending[index(task) - phase_.begin] = false;
  order.push_back(task);
  if (!has_sources_) return;
  for (auto i = static_cast<std::size_t>(first); i < order.size(); ++i) {
    for (const Operand& operand : graph_.operands(order[i])) {
      const std::uint32_t source = source_of_[index(operand.block)];
      if (source == none || !pending[source]) continue;
      pending[source] = false;
      order.push_back(TaskId{phase_.begin + source});
    }
  }
  std::sort(order.begin() + first, order.end());
}

}  // namespace outcore
