#include "graph/frontier.h"

#include <algorithm>
#include <utility>

namespace outcore {

Frontier::Frontier(const TaskGraph& graph, const Phase& phase, const std::vector<bool>& left_out)
    : graph_(graph),
      first_task_(phase.begin),
      queues_(graph.blocks.size()),
      waiting_(phase.end - phase.begin) {
  const auto for_each_access = [&](const auto& visit) {
    for (std::uint32_t task = 0; task < waiting_.size(); ++task) {
      if (left_out[task]) continue;
      for (const Operand& operand : graph.operands(TaskId{first_task_ + task})) {
        if (operand.mode != Mode::scratch) visit(task, operand);
      }
    }
  };
  for_each_access([&](std::uint32_t task, const Operand& operand) {
    ++queues_[index(operand.block)].end;
    ++waiting_[task];
  });
  std::uint32_t total = 0;
  for (Queue& queue : queues_) {
    queue.begin = total;
    total += std::exchange(queue.end, total);
  }
  tickets_.resize(total);
  for_each_access([&](std::uint32_t task, const Operand& operand) {
    tickets_[queues_[index(operand.block)].end++] = {task, changes_contents(operand.mode)};
  });
  for (std::uint32_t task = 0; task < waiting_.size(); ++task) {
    if (!left_out[task] && waiting_[task] == 0)
      without_blocks_.push_back(TaskId{first_task_ + task});
  }
}

void Frontier::restart(std::vector<TaskId>& ready) {
  std::fill(waiting_.begin(), waiting_.end(), 0);
  for (const Ticket ticket : tickets_) ++waiting_[ticket.task];
  ready.insert(ready.end(), without_blocks_.begin(), without_blocks_.end());
  for (Queue& queue : queues_) {
    queue.next = queue.begin;
    queue.admitted = 0;
    admit(queue, ready);
  }
}

void Frontier::finish(TaskId task, std::vector<TaskId>& ready) {
  for (const Operand& operand : graph_.operands(task)) {
    if (operand.mode == Mode::scratch) continue;
    Queue& queue = queues_[index(operand.block)];
    if (--queue.admitted == 0) admit(queue, ready);
  }
}

void Frontier::admit(Queue& queue, std::vector<TaskId>& ready) {
  while (queue.next < queue.end) {
    const Ticket ticket = tickets_[queue.next];
    if (ticket.writes != 0 && queue.admitted > 0) return;
    ++queue.next;
    ++queue.admitted;
    if (--waiting_[ticket.task] == 0) ready.push_back(TaskId{first_task_ + ticket.task});
    if (ticket.writes != 0) return;
  }
}

}  // namespace outcore
