#include "checkpoint/lineage.h"

#include <algorithm>

#include "support/serialize.h"

namespace outcore {
namespace {

Version named(std::uint64_t hash) { return std::max<Version>(hash & ~Version{1}, 2); }

std::vector<std::uint64_t> hashes_of_names(const TaskGraph& graph, std::uint64_t pass) {
  std::vector<std::uint64_t> names;
  for (const std::string& name : graph.names) {
    names.push_back(pass);
    for (const char letter : name) names.back() = mix(names.back(), std::uint8_t(letter));
  }
  return names;
}

/// Drops the marks of the tasks that leave something that is used.
void keep_marks_of_sinks(const TaskGraph& graph, Lineage& lineage) {
  std::vector<bool> used(graph.blocks.size());
  for (std::uint32_t block = 0; block < used.size(); ++block)
    used[block] = !graph.blocks[BlockId{block}].discarded;
  for (auto task = static_cast<std::uint32_t>(graph.size()); task-- > 0;) {
    Lineage::Duty& duty = lineage.tasks[task];
    if (duty.log != no_log) duty.mark = all_zeros;
    for (const Operand& operand : graph.operands(TaskId{task})) {
      if (changes_contents(operand.mode) && used[index(operand.block)]) duty.mark = all_zeros;
      used[index(operand.block)] = needs_contents(operand.mode);
    }
  }
}

}  // namespace

Lineage trace_lineage(const TaskGraph& graph, std::uint64_t pass, std::vector<Version> start,
                      std::span<const std::pair<TaskId, LogId>> outputs) {
  Lineage lineage{start, std::move(start), {}, std::vector<Lineage::Duty>(graph.size())};
  lineage.operands.reserve(graph.operand_count());
  for (const auto& [task, log] : outputs) lineage.tasks[index(task)].log = log;
  const std::vector<std::uint64_t> names = hashes_of_names(graph, pass);
  // Workspaces differ with the budget, so arrays are counted as tasks first change them.
  std::vector<std::uint64_t> arrays(graph.blocks.arrays().size());
  std::uint64_t counted = 0;
  std::uint64_t checks = 0;
  std::vector<Version>& now = lineage.end;
  // What the host leaves in a block has no name, so it is told apart by how often it has done so.
  std::vector<std::uint32_t> host_writes(now.size());
  std::ranges::transform(now, host_writes.begin(), [](Version at) { return at == unnamed; });
  const auto seen_in = [&](BlockId block) -> std::uint64_t {
    return now[index(block)] == unnamed ? host_writes[index(block)] : now[index(block)];
  };
  for (std::uint32_t n = 0; n < graph.size(); ++n) {
    const TaskId task{n};
    const bool for_host = graph[task].role == Role::for_host;
    if (for_host) lineage.tasks[n].log = host_log;
    std::uint64_t cause = names[graph[task].name];
    bool only_loads = graph[task].io;
    for (const Operand& operand : graph.operands(task)) {
      if (!needs_contents(operand.mode)) continue;
      cause = mix(cause, seen_in(operand.block));
      only_loads = only_loads && operand.mode == Mode::read &&
                   now[index(operand.block)] == unnamed && graph.blocks[operand.block].discarded;
    }
    std::uint64_t mark = cause;
    for (const Operand& operand : graph.operands(task)) {
      Version& version = now[index(operand.block)];
      const Version before = version;
      if (changes_contents(operand.mode)) {
        const BlockInfo& block = graph.blocks[operand.block];
        if (arrays[block.array] == 0) arrays[block.array] = ++counted;
        const std::uint64_t place =
            mix(arrays[block.array], std::uint64_t{block.row} << 32U | block.col);
        version = for_host ? unnamed
                           : named(mix(mix(cause, place), seen_in(operand.block))) +
                                 (only_loads && block.discarded ? 1 : 0);
        host_writes[index(operand.block)] += for_host ? 1 : 0;
        mark = mix(mark, version);
      }
      lineage.operands.push_back({before, version});
    }
    const bool only_checks = mark == cause && lineage.tasks[n].log == no_log;
    lineage.tasks[n].mark = named(mix(mark, only_checks ? ++checks : 0));
  }
  for (std::uint32_t block = 0; block < now.size(); ++block) {
    if (graph.blocks[BlockId{block}].discarded) now[block] = all_zeros;
  }
  keep_marks_of_sinks(graph, lineage);
  return lineage;
}

Lineage lineage_of_share(const TaskGraph& whole, const Lineage& lineage, const TaskGraph& share,
                         std::span<const TaskId> origins) {
  Lineage own{lineage.start, {}, {}, {}};
  for (std::uint32_t n = 0; n < share.size(); ++n) {
    const auto changes = lineage.of(whole, origins[n]);
    if (!share[TaskId{n}].is_message()) {
      own.operands.insert(own.operands.end(), changes.begin(), changes.end());
      own.tasks.push_back(lineage.tasks[index(origins[n])]);
      continue;
    }
    std::size_t wanted = 0;
    while (whole.operands(origins[n])[wanted].block != share.operands(TaskId{n})[0].block) ++wanted;
    own.operands.push_back({changes[wanted].before, changes[wanted].before});
    own.tasks.emplace_back();
  }
  return own;
}

}  // namespace outcore
