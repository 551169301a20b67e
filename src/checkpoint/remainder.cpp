#include "checkpoint/remainder.h"

namespace outcore {
namespace {

std::vector<bool> tasks_to_run(const TaskGraph& graph, const Lineage& lineage,
                               const Stored& stored) {
  std::vector<bool> needed(graph.blocks.size());
  for (std::size_t block = 0; block < needed.size() && !stored.is_past; ++block) {
    needed[block] = is_named(lineage.end[block]) && !stored.in_blocks(lineage.end[block]);
  }
  std::vector<bool> runs(graph.size());
  for (auto n = static_cast<std::uint32_t>(graph.size()); n-- > 0;) {
    const auto operands = graph.operands(TaskId{n});
    const auto changes = lineage.of(graph, TaskId{n});
    const auto [mark, log] = lineage.tasks[n];
    bool run = log != no_log ? !stored.is_published(log)
                             : is_named(mark) && !stored.is_past && !stored.in_blocks(mark);
    for (std::size_t i = 0; i < operands.size() && !run; ++i) {
      run = changes_contents(operands[i].mode) && needed[index(operands[i].block)] &&
            !stored.in_blocks(changes[i].after) && !stored.in_logs(changes[i].after);
    }
    runs[n] = run;
    for (const Operand& operand : operands) {
      if (changes_contents(operand.mode)) needed[index(operand.block)] = false;
      if (run && needs_contents(operand.mode)) needed[index(operand.block)] = true;
    }
  }
  return runs;
}

void add_restore(Remainder& left, const TaskInfo& reader, BlockId block, Version version) {
  const auto bytes = static_cast<float>(left.graph.blocks[block].bytes);
  const Operand operand{block, Mode::write};
  const TaskId task =
      left.graph.add({.name = static_cast<std::uint32_t>(left.graph.names.size() - 1),
                      .touched = bytes,
                      .position = reader.position,
                      .io = true,
                      .role = Role::restore},
                     {&operand, 1});
  left.graph.set_file_work({task, bytes, 0, 1});
  left.lineage.operands.push_back(
      {std::exchange(left.lineage.end[index(block)], version), version});
  left.lineage.tasks.emplace_back();
}

}  // namespace

std::optional<Remainder> remainder_of(const TaskGraph& graph, const Lineage& lineage,
                                      const std::vector<bool>& absent, const Stored& stored) {
  const std::vector<bool> runs = tasks_to_run(graph, lineage, stored);
  Remainder left{graph.emptied(), Lineage{lineage.start, {}, {}, {}}, true};
  left.graph.add_name("restore");
  for (std::size_t block = 0; block < absent.size(); ++block) {
    if (absent[block]) left.lineage.start[block] = unnamed;
  }
  std::vector<Version>& held = left.lineage.end = left.lineage.start;
  for (const Phase& phase : graph.phases()) {
    left.graph.begin_phase(phase.name);
    for (std::uint32_t n = phase.begin; n < phase.end; ++n) {
      left.is_all = left.is_all && runs[n];
      if (!runs[n]) continue;
      const auto operands = graph.operands(TaskId{n});
      const auto changes = lineage.of(graph, TaskId{n});
      for (std::size_t i = 0; i < operands.size(); ++i) {
        const Version wanted = changes[i].before;
        if (!needs_contents(operands[i].mode) || held[index(operands[i].block)] == wanted) continue;
        if (!stored.in_blocks(wanted) && !stored.in_logs(wanted)) return std::nullopt;
        add_restore(left, graph[TaskId{n}], operands[i].block, wanted);
        left.is_all = false;
      }
      for (std::size_t i = 0; i < operands.size(); ++i) {
        if (changes_contents(operands[i].mode)) held[index(operands[i].block)] = changes[i].after;
      }
      left.graph.add_from(graph, TaskId{n});
      left.lineage.operands.insert(left.lineage.operands.end(), changes.begin(), changes.end());
      left.lineage.tasks.push_back(lineage.tasks[n]);
    }
  }
  return left;
}

}  // namespace outcore
