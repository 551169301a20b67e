/// The planner's product: steps, in windows.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/task_graph.h"
#include "machine/machine.h"

namespace outcore {

/// A valid copy of a block. A block with none holds zeros.
struct Location {
  BlockId block;
  MemoryId memory;
  std::uint64_t address;

  bool operator==(const Location&) const = default;
};

enum class StepKind : std::uint8_t {
  launch,  ///< Runs `task` in memory `to`. One address for each operand.
  move,    ///< Copies `block`. Two addresses: in `from`, then in `to`.
  zero,    ///< Fills `block` with zeros. One address, in `to`.
  repeat,  ///< Has `task` write `block` again, on the host. Its workspaces' addresses, then that
           ///< one's.
};

struct Step {
  StepKind kind = StepKind::launch;
  MemoryId from = MemoryId::host;
  MemoryId to = MemoryId::host;
  TaskId task{};
  BlockId block{};
  std::uint32_t first_address = 0;
  std::uint32_t first_wait = 0;
  float held = 0;  ///< The bytes of blocks in memory `to` at this point of the plan.
};

/// Calls `visit(block, address)` for all that a step overwrites in its memory `to`.
template <class Visit>
void for_each_overwritten(const TaskGraph& graph, const Step& step,
                          std::span<const std::uint64_t> addresses, const Visit& visit) {
  const bool is_launch = step.kind == StepKind::launch;
  if (is_launch || step.kind == StepKind::repeat) {
    auto address = addresses.begin();
    for (const Operand& operand : graph.operands(step.task)) {
      if (!is_launch && operand.mode != Mode::scratch) continue;
      if (operand.mode != Mode::read) visit(operand.block, *address);
      ++address;
    }
  }
  if (!is_launch) visit(step.block, addresses.back());
}

/// When a step ran, in seconds from the start of its plan, and on which thread of its lane.
struct Timing {
  double begin = 0;
  double end = 0;
  std::uint16_t thread = 0;
};

/// A stretch of a plan: a DAG that is correct in any topological order. A step's position is its
/// priority. Each window ends before the next begins, which bounds the memory that a plan takes.
struct Window {
  std::vector<Step> steps;
  std::vector<std::uint64_t> addresses;
  std::vector<std::uint32_t> waits;  ///< For each step, the earlier steps that must end first.

  std::span<const std::uint64_t> addresses_of(std::size_t step) const {
    return slice(addresses, &Step::first_address, step);
  }
  std::span<const std::uint32_t> waits_of(std::size_t step) const {
    return slice(waits, &Step::first_wait, step);
  }

  /// A measure of the memory that planning, checking and running this window take.
  std::size_t entries() const { return 2 * steps.size() + addresses.size() + waits.size(); }

 private:
  template <class T>
  std::span<const T> slice(const std::vector<T>& all, std::uint32_t Step::*first,
                           std::size_t step) const {
    const std::size_t end = step + 1 < steps.size() ? steps[step + 1].*first : all.size();
    return {all.data() + steps[step].*first, all.data() + end};
  }
};

}  // namespace outcore
