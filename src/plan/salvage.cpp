#include "plan/salvage.h"

#include <map>

namespace outcore {

std::vector<Location> salvage(const Problem& problem, std::span<const Location> before,
                              const Window& window, std::span<const StepState> states) {
  const BlockTable& blocks = problem.blocks;
  std::vector<std::map<std::uint64_t, BlockId>> intact(problem.machine.memories.size());
  for (const Location& at : before) intact[index(at.memory)].emplace(at.address, at.block);

  for (std::size_t position = 0; position < states.size(); ++position) {
    if (states[position] == StepState::waiting) continue;
    const Step& step = window.steps[position];
    const auto addresses = window.addresses_of(position);
    auto& memory = intact[index(step.to)];
    const auto overwrite = [&](BlockId block, std::uint64_t address) {
      auto first = memory.upper_bound(address);
      if (first != memory.begin() &&
          std::prev(first)->first + blocks[std::prev(first)->second].bytes > address) {
        --first;
      }
      memory.erase(first, memory.lower_bound(address + blocks[block].bytes));
    };
    for_each_overwritten(problem.graph, step, addresses, overwrite);
    if (step.kind != StepKind::launch && states[position] == StepState::finished)
      memory.emplace(addresses.back(), step.block);
  }

  // An evicted copy may not have been overwritten yet, but a memory holds a block only once.
  std::vector<Location> after;
  for (std::size_t memory = 0; memory < intact.size(); ++memory) {
    std::vector<bool> seen(blocks.size());
    for (const auto& [address, block] : intact[memory]) {
      if (!seen[index(block)]) after.push_back({block, static_cast<MemoryId>(memory), address});
      seen[index(block)] = true;
    }
  }
  return after;
}

}  // namespace outcore
