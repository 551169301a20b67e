#include "plan/window_builder.h"

#include <algorithm>
#include <limits>

namespace outcore {
namespace {
constexpr std::uint32_t no_step = std::numeric_limits<std::uint32_t>::max();
}

WindowBuilder::WindowBuilder(const TaskGraph& graph, const BlockTable& blocks, std::size_t memories)
    : graph_(graph), blocks_(blocks), regions_(memories) {}

void WindowBuilder::launch(TaskId task, MemoryId memory, std::span<const std::uint64_t> addresses) {
  begin({.kind = StepKind::launch, .to = memory, .task = task});
  const auto operands = graph_.operands(task);
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Location at{operands[i].block, memory, addresses[i]};
    operands[i].mode == Mode::read ? read(at) : write(at);
  }
  end();
}

void WindowBuilder::move(const Location& from, const Location& to) {
  begin({.kind = StepKind::move, .from = from.memory, .to = to.memory, .block = from.block});
  read(from);
  write(to);
  end();
}

void WindowBuilder::repeat(TaskId task, BlockId block, std::span<const std::uint64_t> addresses) {
  const Step step{.kind = StepKind::repeat, .task = task, .block = block};
  begin(step);
  for_each_overwritten(graph_, step, addresses, [&](BlockId each, std::uint64_t address) {
    write({each, MemoryId::host, address});
  });
  end();
}

void WindowBuilder::zero(const Location& at) {
  begin({.kind = StepKind::zero, .to = at.memory, .block = at.block});
  write(at);
  end();
}

void WindowBuilder::clear() {
  window_.steps.clear();
  window_.addresses.clear();
  window_.waits.clear();
  readers_.clear();
  for (auto& regions : regions_) regions.clear();
}

void WindowBuilder::begin(Step step) {
  step.first_address = static_cast<std::uint32_t>(window_.addresses.size());
  step.first_wait = static_cast<std::uint32_t>(window_.waits.size());
  window_.steps.push_back(step);
}

void WindowBuilder::read(const Location& at) {
  window_.addresses.push_back(at.address);
  // A block is written whole, so its region is this one, or an earlier window wrote it.
  const Region untouched{at.address + blocks_[at.block].bytes, no_step, no_step};
  Region& region = regions_[index(at.memory)].try_emplace(at.address, untouched).first->second;
  if (region.writer != no_step) window_.waits.push_back(region.writer);
  readers_.push_back({static_cast<std::uint32_t>(window_.steps.size() - 1), region.readers});
  region.readers = static_cast<std::uint32_t>(readers_.size() - 1);
}

void WindowBuilder::write(const Location& at) {
  window_.addresses.push_back(at.address);
  auto& regions = regions_[index(at.memory)];
  const std::uint64_t end = at.address + blocks_[at.block].bytes;
  const Region written{end, static_cast<std::uint32_t>(window_.steps.size() - 1), no_step};
  auto it = regions.upper_bound(at.address);
  if (it != regions.begin() && std::prev(it)->second.end > at.address) --it;
  while (it != regions.end() && it->first < end) {
    const Region old = it->second;
    // Readers already wait for the writer.
    if (old.readers == no_step && old.writer != no_step) window_.waits.push_back(old.writer);
    for (std::uint32_t reader = old.readers; reader != no_step; reader = readers_[reader].next) {
      window_.waits.push_back(readers_[reader].step);
    }
    if (it->first == at.address && old.end == end) {
      it->second = written;
      return;
    }
    if (it->first <= at.address) {
      (it++)->second.end = at.address;
    } else {
      it = regions.erase(it);
    }
    if (old.end > end) it = regions.emplace_hint(it, end, old);
  }
  regions.insert_or_assign(it, at.address, written);
}

void WindowBuilder::end() {
  auto& waits = window_.waits;
  const auto first = waits.begin() + window_.steps.back().first_wait;
  std::sort(first, waits.end());
  waits.erase(std::unique(first, waits.end()), waits.end());
}

}  // namespace outcore
