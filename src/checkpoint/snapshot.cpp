#include "checkpoint/snapshot.h"

#include <algorithm>
#include <map>

namespace outcore {
namespace {

/// Each version once, in the host's memory if it is there.
void sift(std::vector<Snapshot::Content>& contents) {
  const auto key = [](const Snapshot::Content& content) {
    return std::pair(content.version, content.at.memory != MemoryId::host);
  };
  std::sort(contents.begin(), contents.end(),
            [&](const auto& a, const auto& b) { return key(a) < key(b); });
  contents.erase(std::unique(contents.begin(), contents.end(),
                             [](const auto& a, const auto& b) { return a.version == b.version; }),
                 contents.end());
}

void find_overwriters(const Problem& problem, const Window& window,
                      std::span<const StepState> states, std::vector<Snapshot::Content>& contents) {
  std::map<std::pair<MemoryId, std::uint64_t>, Snapshot::Content*> intact;  // By their last bytes.
  for (Snapshot::Content& content : contents) {
    intact[{content.at.memory, content.at.address + problem.blocks[content.at.block].bytes - 1}] =
        &content;
  }
  for (std::uint32_t n = 0; n < window.steps.size(); ++n) {
    if (states[n] == StepState::finished) continue;
    const Step& step = window.steps[n];
    const auto addresses = window.addresses_of(n);
    const auto write = [&](BlockId block, std::uint64_t address) {
      auto hit = intact.lower_bound({step.to, address});
      for (; hit != intact.end() && hit->first.first == step.to &&
             hit->second->at.address < address + problem.blocks[block].bytes;
           hit = intact.erase(hit)) {
        hit->second->overwritten_by = n;
      }
    };
    for_each_overwritten(problem.graph, step, addresses, write);
  }
}

}  // namespace

void Snapshots::note_finished(const Window& window) {
  for (const Step& step : window.steps) {
    if (step.kind != StepKind::launch) continue;
    done_[index(step.task)] = true;
    const auto operands = problem_.graph.operands(step.task);
    const auto changes = lineage_.of(problem_.graph, step.task);
    for (std::size_t i = 0; i < operands.size(); ++i)
      held_[index(operands[i].block)] = changes[i].after;
  }
}

/// What a step that is left will read is intact if it has been written: whatever overwrites it
/// waits for that step.
Snapshot Snapshots::take(const Window& window, std::span<const StepState> states,
                         std::span<const Location> end) const {
  enum class Copy : std::uint8_t { written, unwritten, noted };
  const std::size_t memories = problem_.machine.memories.size();
  std::vector<Copy> copies(held_.size() * memories);
  std::vector<Version> held = held_;
  std::vector<bool> done = done_;
  Snapshot snapshot;
  const auto want = [&](const Location& at) {
    Copy& copy = copies[index(at.block) * memories + index(at.memory)];
    if (copy != Copy::written || !is_worth_storing(held[index(at.block)])) return;
    copy = Copy::noted;
    snapshot.contents.push_back({held[index(at.block)], at});
  };
  for (std::size_t n = 0; n < window.steps.size(); ++n) {
    const Step& step = window.steps[n];
    const auto addresses = window.addresses_of(n);
    const bool finished = states[n] == StepState::finished;
    const auto write = [&](BlockId block) {
      copies[index(block) * memories + index(step.to)] = finished ? Copy::written : Copy::unwritten;
    };
    if (step.kind != StepKind::launch) {
      if (step.kind == StepKind::move && !finished) want({step.block, step.from, addresses[0]});
      write(step.block);
      continue;
    }
    done[index(step.task)] = finished;
    const auto operands = problem_.graph.operands(step.task);
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const auto [block, mode, argument] = operands[i];
      if (needs_contents(mode) && !finished) want({block, step.to, addresses[i]});
      if (changes_contents(mode)) write(block);
      held[index(block)] = lineage_.of(problem_.graph, step.task)[i].after;
    }
  }
  for (const Location& at : end) want(at);
  sift(snapshot.contents);
  find_overwriters(problem_, window, states, snapshot.contents);
  for (std::uint32_t task = 0; task < done.size(); ++task) {
    if (done[task] && is_named(lineage_.tasks[task].mark))
      snapshot.marks.push_back(lineage_.tasks[task].mark);
    if (!done[task] && problem_.graph[TaskId{task}].role == Role::restore)
      snapshot.awaited.push_back(lineage_.of(problem_.graph, TaskId{task})[0].after);
  }
  return snapshot;
}

}  // namespace outcore
